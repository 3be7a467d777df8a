#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "graph_view/model.h"

namespace grapnel {

// Figures of a whole model, functions included.
struct ModelCounts {
  int64_t nodes = 0;
  int64_t functions = 0;
  int64_t convolutions = 0;
  int64_t channels_first_convolutions = 0;
  int64_t transposes = 0;
  int64_t loop_transposes = 0;
  int64_t weight_bytes = 0;  // What the constants take in the file.
  std::map<std::string, int64_t> ops;
};

ModelCounts CountModel(const Model& model);

}  // namespace grapnel
