#include "report/comparison.h"

#include <utility>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "report/columns.h"
#include "report/json.h"

namespace grapnel {
namespace {

std::string Figure(std::optional<double> value) {
  return value ? absl::StrFormat("%.3g", *value) : "-";
}

std::string Verdict(const Comparison::Output& output) {
  if (output.agrees) return "ok";
  return "DIFFERS: " +
         (output.problem.empty() ? "the tolerance is " + Figure(output.tolerance) : output.problem);
}

}  // namespace

bool Comparison::agrees() const {
  return absl::c_all_of(outputs, [](const Output& output) { return output.agrees; });
}

std::vector<std::vector<std::string>> ComparisonRows(const Comparison& comparison) {
  std::vector<std::vector<std::string>> rows = {{"output", "run", "error", "relative", "verdict"}};
  for (const Comparison::Output& output : comparison.outputs) {
    rows.push_back({output.name, output.run, Figure(output.max_error),
                    Figure(output.relative_error), Verdict(output)});
  }
  if (absl::c_all_of(comparison.outputs, [](auto& output) { return output.run.empty(); })) {
    for (std::vector<std::string>& row : rows) row.erase(row.begin() + 1);
  }
  return rows;
}

std::string ComparisonVerdict(const Comparison& comparison) {
  std::string text = comparison.agrees() ? "The outputs agree." : "The outputs differ.";
  if (comparison.seconds.size() == 2) {
    absl::StrAppendFormat(&text, " Latency: %.3f ms for the first model, %.3f ms for the second.",
                          comparison.seconds[0] * 1e3, comparison.seconds[1] * 1e3);
  }
  return text;
}

std::string ComparisonAsText(const Comparison& comparison) {
  return absl::StrCat(Columns(ComparisonRows(comparison)), ComparisonVerdict(comparison), "\n");
}

std::string ComparisonAsJson(const Comparison& comparison) {
  Json outputs = Json::array();
  for (const Comparison::Output& output : comparison.outputs) {
    outputs.push_back(
        {{"name", output.name},
         {"run", TextOrNull(output.run)},
         {"agrees", output.agrees},
         {"max_error", output.max_error ? Json(*output.max_error) : Json()},
         {"relative_error", output.relative_error ? Json(*output.relative_error) : Json()},
         {"tolerance", output.tolerance},
         {"problem", TextOrNull(output.problem)}});
  }
  return JsonText({{"agrees", comparison.agrees()},
                   {"outputs", std::move(outputs)},
                   {"seconds", comparison.seconds.empty() ? Json() : Json(comparison.seconds)},
                   {"tensorflow", comparison.tensorflow},
                   {"notes", comparison.notes}});
}

}  // namespace grapnel
