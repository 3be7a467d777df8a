#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

#include "graph_view/attr.h"

namespace grapnel {

// Seeded choices. Values are mostly such as real graphs have, and now and then at some limit.
class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  uint64_t Bits() { return random_(); }
  int Below(size_t count) { return static_cast<int>(Bits() % count); }
  bool OneIn(int count) { return Below(count) == 0; }
  template <typename T>
  T Pick(const std::vector<T>& items) {
    return items[Below(items.size())];
  }

  int64_t Integer();
  DataType Type();
  Dims Sizes();
  Shape PartialShape();
  Tensor TensorOf(DataType type);
  // With the sizes of `like`.
  Tensor TensorLike(const Tensor& like);
  // A value of the same kind.
  AttrValue Vary(const AttrValue& value);

 private:
  Tensor Filled(DataType type, Dims dims);

  std::mt19937_64 random_;
};

}  // namespace grapnel
