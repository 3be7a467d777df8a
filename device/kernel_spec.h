#pragma once

// Work in one layout, spelled out as the tensors that a GPU library is handed.

#include <cstdint>
#include <vector>

#include <absl/status/statusor.h>

#include "device/work.h"
#include "signatures/data_type.h"

namespace grapnel {

struct Operand {
  // Named from the forward op's side.
  enum class Role : uint8_t {
    kImage,
    kFilter,
    kResult,
    kScale,
    kOffset,
    kMean,
    kVariance,  // Or the inverse deviation that training saves for the gradient.
    kImageGradient,
    kFilterGradient,
    kResultGradient,
    kScaleGradient,
    kOffsetGradient,
  };

  Role role = Role::kImage;
  bool is_output = false;
  DataType type = DataType::kFloat;
  // In cuDNN's order whatever the layout: batch or output channel, channel, then the spatial axes.
  std::vector<int64_t> dims;
  std::vector<int64_t> strides;  // In elements.
  int64_t elements = 0;
  int64_t bytes = 0;
};

struct KernelSpec {
  Work work;  // Its padding is the same before and after each axis.
  Layout layout = Layout::kChannelsFirst;
  std::vector<Operand> operands;  // The inputs come first.

  // -1 if there is none.
  int IndexOf(Operand::Role role) const {
    for (int index = 0; index < operands.size(); ++index) {
      if (operands[index].role == role) return index;
    }
    return -1;
  }
  const Operand& operator[](Operand::Role role) const { return operands[IndexOf(role)]; }
};

// Unimplemented for a type that no kernel takes, and ResourceExhausted for a tensor past the 2^31
// elements that cuDNN can index.
absl::StatusOr<KernelSpec> SpecOf(const Work& work, Layout layout);

}  // namespace grapnel
