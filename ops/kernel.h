#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <absl/types/span.h>

#include "graph_view/node.h"

namespace grapnel {

// What a constant kernel reads and writes. The inputs have values, and the number and types that
// the signature asks for; nothing else about them has been checked.
class KernelContext {
 public:
  KernelContext(Node node, absl::Span<const Tensor> inputs, int64_t max_bytes)
      : node_(node), inputs_(inputs), max_bytes_(max_bytes) {}

  Node node() const { return node_; }
  const AttrValue& attr(absl::string_view name) const { return node_.attr(name); }
  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  const Tensor& input(int index) const { return inputs_[index]; }

  // Whether a dense tensor of this type and shape is within the limit. Ask before allocating.
  bool Fits(DataType type, absl::Span<const int64_t> dims) const;
  // Appends the next output. Always true, to end a kernel with.
  bool Emit(Tensor output);
  std::vector<Tensor>& outputs() { return outputs_; }

 private:
  Node node_;
  absl::Span<const Tensor> inputs_;
  int64_t max_bytes_;
  std::vector<Tensor> outputs_;
};

// The node's outputs for these inputs. Empty if the op has no kernel, if TensorFlow would fail on
// them, or if a tensor of more than `max_bytes` would have to be allocated.
std::optional<std::vector<Tensor>> Evaluate(Node node, absl::Span<const Tensor> inputs,
                                            int64_t max_bytes);

}  // namespace grapnel
