#pragma once

#include <cstdint>
#include <optional>

#include <absl/types/span.h>

#include "optimizers/rewriter.h"

namespace grapnel {

// A Concat or a Split of either version, along a constant axis.
struct Cut {
  Output axis_input;
  int64_t axis;
  absl::Span<const Output> data;
};

std::optional<Cut> AsConcat(const Rewriter& rewriter, Node node);
std::optional<Cut> AsSplit(const Rewriter& rewriter, Node node);

}  // namespace grapnel
