#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph_view/interface.h"
#include "graph_view/shape.h"

namespace grapnel {

class Target;

enum class LayoutChoice : uint8_t { kKeep, kChannelsFirst, kChannelsLast, kAuto };

struct OptimizeOptions {
  // `--set`: the tensor becomes a constant. The value is parsed once its type is known.
  struct Binding {
    TensorName tensor;
    std::string value;
  };
  // `--shape`
  struct FixedShape {
    TensorName tensor;
    Shape shape;
  };

  std::vector<Binding> bindings;
  std::vector<FixedShape> shapes;
  // `--watch`: regular expressions.
  std::vector<std::string> watches;

  LayoutChoice layout = LayoutChoice::kKeep;
  std::shared_ptr<const Target> target;  // For kAuto, and only then.
  LayoutChoice io_layout = LayoutChoice::kKeep;

  // Names of passes. Without `passes`, the default ones run.
  std::optional<std::vector<std::string>> passes;
  std::vector<std::string> enable;
  std::vector<std::string> disable;

  bool fast_math = false;
  bool repair = false;
  // A folded constant may take this many bytes more than the constants that it replaces.
  int64_t max_fold_bytes = 64 * 1024;
  std::optional<int64_t> max_rewrites;
};

}  // namespace grapnel
