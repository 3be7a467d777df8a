#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "analysis/counts.h"
#include "analysis/diagnostic.h"
#include "graph_view/interface.h"
#include "graph_view/shape.h"

namespace grapnel {

struct Prediction;

struct PassResult {
  enum class Status : uint8_t { kUnchanged, kChanged, kRolledBack };

  std::string name;
  Status status = Status::kUnchanged;
  int64_t rewrites = 0;
  double seconds = 0;
  std::string failure;  // Why it was rolled back.
  std::vector<std::string> notes;
};

// Why the layout is not better than it is.
struct LayoutFindings {
  struct Transpose {
    std::string node;
    std::string function;
    int64_t bytes = -1;  // -1 if the shape is not known.
    std::string loop;    // The frame's or the While's name; empty outside loops.
    std::string reason;
  };
  struct Unconverted {
    std::string node;
    std::string function;
    std::string reason;
  };
  // An input or output whose axis order `--io-layout` changed.
  struct Reordered {
    std::string tensor;
    Shape before;
    Shape after;
    Dims permutation;  // Axis i is now what axis permutation[i] was.
  };

  std::vector<Transpose> transposes;
  std::vector<Unconverted> unconverted;
  std::vector<Reordered> interface;
  std::shared_ptr<const Prediction> prediction;  // If `--layout auto` had anything to choose.
};

struct OptimizeResult {
  // Of the part of the input that the fetches need. If it is `refused` for them, no pass has run.
  std::vector<Diagnostic> diagnostics;
  Interface interface;
  std::vector<PassResult> passes;
  ModelCounts before;
  ModelCounts after;
  LayoutFindings layout;
  std::vector<std::string> repairs;
  std::vector<std::string> probes;    // The tensors that `--watch` added.
  std::vector<std::string> unprobed;  // Why it passed over others.
  int64_t rewrites = 0;
  std::string last_rewrite;  // "pass at node", for `--max-rewrites`.

  bool converged = true;  // Whether the passes reached a fixed point.
  bool refused = false;
};

}  // namespace grapnel
