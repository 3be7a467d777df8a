#include "ops/kernel.h"

#include <algorithm>
#include <string>
#include <utility>

#include "ops/op_info.h"

namespace grapnel {

bool KernelContext::Fits(DataType type, absl::Span<const int64_t> dims) const {
  const std::optional<int64_t> count = NumElements(dims);
  const int64_t width = type == DataType::kString ? sizeof(std::string) : std::max(SizeOf(type), 1);
  return count && dims.size() <= kMaxRank && *count <= max_bytes_ / width;
}

bool KernelContext::Emit(Tensor output) {
  outputs_.push_back(std::move(output));
  return true;
}

std::optional<std::vector<Tensor>> Evaluate(Node node, absl::Span<const Tensor> inputs,
                                            int64_t max_bytes) {
  const KernelFn kernel = InfoOf(node).kernel;
  if (kernel == nullptr || node.num_expected_inputs() != inputs.size()) return std::nullopt;
  for (int i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].has_values() || inputs[i].type() != node.expected_input_type(i)) {
      return std::nullopt;
    }
  }
  KernelContext context(node, inputs, max_bytes);
  if (!kernel(context) || context.outputs().size() != node.num_outputs()) return std::nullopt;
  for (int port = 0; port < context.outputs().size(); ++port) {
    if (context.outputs()[port].type() != node.output_type(port)) return std::nullopt;
  }
  return std::move(context.outputs());
}

}  // namespace grapnel
