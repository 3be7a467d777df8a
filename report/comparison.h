#pragma once

#include <optional>
#include <string>
#include <vector>

namespace grapnel {

// What came of running two models on the same inputs.
struct Comparison {
  // One output in one run.
  struct Output {
    std::string name;
    std::string run;  // The values of the boolean inputs, as "is_training=false".
    std::optional<double> max_error;
    std::optional<double> relative_error;  // As a part of the output's largest magnitude.
    double tolerance = 0;
    std::string problem;  // A difference that no error measures, such as another shape.
    bool agrees = false;
  };

  std::string tensorflow;  // Its version.
  std::vector<Output> outputs;
  std::vector<double> seconds;  // The median latency of each model, if it was measured.
  std::vector<std::string> notes;

  bool agrees() const;
};

// The output, the run, the two errors and the verdict, with a first row that names them.
std::vector<std::vector<std::string>> ComparisonRows(const Comparison& comparison);
// A sentence or two.
std::string ComparisonVerdict(const Comparison& comparison);
std::string ComparisonAsText(const Comparison& comparison);
std::string ComparisonAsJson(const Comparison& comparison);

}  // namespace grapnel
