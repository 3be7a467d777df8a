#pragma once

// Runs two models in the user's TensorFlow. This side settles what to feed and fetch, and writes it
// down as a plan; run_models.py carries it out in a child process.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "cli/command.h"
#include "formats/model_file.h"
#include "optimizers/options.h"
#include "optimizers/result.h"
#include "report/comparison.h"

namespace grapnel {

struct CompareFlags {
  std::string python = "python3";
  std::string inputs;
  std::optional<int64_t> seed;
  bool time = false;

  std::optional<double> tolerance;
  std::string checkpoint;

  void Define(Flags& flags);  // All but the last two, whose help depends on the command.
};

class Comparer {
 public:
  // Takes all that it needs of the first model, which may then be changed. Of the options it reads
  // `--set` and `--shape`.
  static absl::StatusOr<Comparer> Create(const ModelFile& first, const OptimizeOptions& options,
                                         const CompareFlags& flags);
  Comparer(Comparer&&) noexcept;
  ~Comparer();

  // With a second model that is as its file has it.
  absl::StatusOr<Comparison> Run(const ModelFile& second);
  // With one that has been optimized, as it would be written in this form.
  absl::StatusOr<Comparison> Run(const ModelFile& second, FileForm form,
                                 const OptimizeResult& result);

 private:
  class Plan;

  explicit Comparer(std::unique_ptr<Plan> plan);

  std::unique_ptr<Plan> plan_;
};

}  // namespace grapnel
