#pragma once

#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/types/span.h>

#include "formats/model_file.h"
#include "optimizers/freeze/handles_to_values.h"
#include "optimizers/freeze/saved_values.h"
#include "optimizers/freeze/saver.h"
#include "optimizers/options.h"
#include "optimizers/passes.h"

namespace grapnel {

// Turns a model's variables into constants, with the values of a checkpoint. Those that the graph
// may write stay, and get a saver and a checkpoint of their own.
class Freezer {
 public:
  // The file must have been read with ReadOptions::freeze. An empty `checkpoint` is the
  // SavedModel's own. Chooses the fetches if the file's interface has none.
  static absl::StatusOr<Freezer> Create(ModelFile& file, FileForm output,
                                        const std::string& checkpoint);

  // Called by the pipeline, on a verified model whose inputs are bound, before these passes run.
  absl::Status Freeze(Interface& interface, const OptimizeOptions& options,
                      absl::Span<const Pass> passes);

 private:
  Freezer(ModelFile& file, FileForm output, SavedValues values);

  absl::Status CheckCanHoldState(absl::string_view what, absl::string_view why) const;
  absl::Status KeepTables(Interface& interface);
  absl::Status KeepVariables(const HandleGroup& group);
  absl::Status FreezeVariables(const PassContext& context);
  absl::Status ReplaceSaver(Interface& interface);

  ModelFile* file_;
  FileForm output_;
  SavedValues values_;
  std::vector<SavedState> states_;
};

}  // namespace grapnel
