// Checks, printing and summaries. Those that pass a tensor on pass only its shape, so that no
// constant takes their place.

#include <initializer_list>

#include "ops/families.h"
#include "ops/layout/rules.h"
#include "ops/shape_context.h"

namespace grapnel {

void DefineDebugOps(OpTable& ops) {
  const auto debug = [&ops](std::initializer_list<absl::string_view> names) {
    return ops.Define(names).Traits({Trait::kDebug, Trait::kHiddenEffects});
  };
  debug({"Assert", "PrintV2"});
  debug({"CheckNumerics", "CheckNumericsV2"})
      .Shape(SameAsInput)
      .Layout(layout::FirstInputElementwise);
  debug({"Print"}).Shape(SameAsInput);
  debug({"DebugIdentity", "DebugIdentityV2", "DebugIdentityV3"}).Shape(SameAsInput);
  // Their output is not their input, so they cannot be bypassed as the others can.
  ops.Define({"DebugNanCount", "DebugNumericSummary", "DebugNumericSummaryV2"})
      .Traits({Trait::kHiddenEffects});

  ops.Define({"AudioSummary", "AudioSummaryV2", "HistogramSummary", "ImageSummary", "MergeSummary",
              "ScalarSummary", "TensorSummary", "TensorSummaryV2"})
      .Traits({Trait::kSummary})
      .Shape(ScalarOutputs);
  ops.Define({"WriteAudioSummary", "WriteGraphSummary", "WriteHistogramSummary",
              "WriteImageSummary", "WriteRawProtoSummary", "WriteScalarSummary", "WriteSummary"})
      .Traits({Trait::kSummary});
  ops.Define({"SummaryWriter"}).Shape(ScalarOutputs);
}

}  // namespace grapnel
