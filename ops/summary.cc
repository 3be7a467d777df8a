#include "ops/summary.h"

namespace grapnel {

std::optional<SummaryOp> SummaryOpOf(Node node) {
  static constexpr SummaryOp kOps[] = {
      {"AudioSummary", "audio", 0, 1},
      {"AudioSummaryV2", "audio", 0, 1},
      {"HistogramSummary", "histogram", 0, 1},
      {"ImageSummary", "image", 0, 1},
      {"ScalarSummary", "scalar", 0, 1},
      {"TensorSummary", "", -1, 0},
      {"TensorSummaryV2", "", 0, 1, 2},
      {"WriteAudioSummary", "audio", 2, 3},
      {"WriteHistogramSummary", "histogram", 2, 3},
      {"WriteImageSummary", "image", 2, 3},
      {"WriteScalarSummary", "scalar", 2, 3},
      {"WriteSummary", "", 3, 2, 4},
  };
  for (const SummaryOp& known : kOps) {
    if (known.op == node.op() && node.num_inputs() == node.num_expected_inputs()) return known;
  }
  return std::nullopt;
}

}  // namespace grapnel
