#include "analysis/statistics.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <absl/strings/str_cat.h>

#include "graph_view/sort.h"

namespace grapnel {
namespace {

// Offers each stored element with the number of elements that it stands for.
template <typename Visit>
void ForEachRun(const Tensor& tensor, Visit visit) {
  if (tensor.size() == 0) return;
  const int64_t last = std::clamp<int64_t>(tensor.stored_count(), 1, tensor.size()) - 1;
  if (tensor.type() == DataType::kFloat) {
    for (int64_t i = 0; i < last; ++i) visit(tensor.at<float>(i), 1);
  } else {
    for (int64_t i = 0; i < last; ++i) visit(tensor.DoubleAt(i), 1);
  }
  visit(tensor.DoubleAt(last), tensor.size() - last);
}

template <typename Part>
int64_t CountComplexNans(const Tensor& tensor) {
  struct Complex {
    Part real;
    Part imaginary;
  };
  const int64_t stored = std::min(tensor.stored_count(), tensor.size());
  int64_t nans = 0;
  for (int64_t i = 0; i < stored; ++i) {
    const auto element = tensor.at<Complex>(i);
    if (std::isnan(element.real) || std::isnan(element.imaginary)) {
      nans += i + 1 < stored ? 1 : tensor.size() - i;
    }
  }
  return nans;
}

// The output of a DebugNumericSummary. Its first element says whether the tensor was initialized.
std::optional<Statistics> ReadFigures(const Tensor& figures) {
  constexpr int64_t kFigures = 12;
  if (!figures.has_values() || figures.type() != DataType::kDouble || figures.size() < kFigures ||
      figures.DoubleAt(0) == 0) {
    return std::nullopt;
  }
  const auto count = [&](int index) {
    const double value = figures.DoubleAt(index);
    return value >= 0 && value < 0x1p63 ? static_cast<int64_t>(value) : 0;
  };
  return Statistics{count(1),
                    count(2),
                    count(3),
                    count(4),
                    count(5),
                    count(6),
                    count(7),
                    figures.DoubleAt(8),
                    figures.DoubleAt(9),
                    figures.DoubleAt(10),
                    figures.DoubleAt(11)};
}

}  // namespace

std::optional<Statistics> StatisticsOf(const Tensor& tensor) {
  const DataType type = tensor.type();
  if (!tensor.has_values() ||
      !(IsFloating(type) || IsInteger(type) || IsQuantized(type) || type == DataType::kBool)) {
    return std::nullopt;
  }
  Statistics figures{.count = tensor.size()};
  double sum = 0;
  ForEachRun(tensor, [&](double value, int64_t times) {
    if (!std::isfinite(value)) {
      (std::isnan(value) ? figures.nan : value < 0 ? figures.neg_inf : figures.pos_inf) += times;
      return;
    }
    (value < 0 ? figures.negative : value > 0 ? figures.positive : figures.zero) += times;
    figures.min = std::min(figures.min, value);
    figures.max = std::max(figures.max, value);
    sum += value * static_cast<double>(times);
  });
  const auto finite = static_cast<double>(figures.negative + figures.zero + figures.positive);
  if (finite == 0) return figures;

  figures.mean = sum / finite;
  double squares = 0;
  ForEachRun(tensor, [&](double value, int64_t times) {
    const double distance = value - figures.mean;
    if (std::isfinite(value)) squares += distance * distance * static_cast<double>(times);
  });
  figures.variance = squares / finite;
  return figures;
}

int64_t CountNans(const Tensor& tensor) {
  if (!tensor.has_values()) return 0;
  if (tensor.type() == DataType::kComplex64) return CountComplexNans<float>(tensor);
  if (tensor.type() == DataType::kComplex128) return CountComplexNans<double>(tensor);
  int64_t nans = 0;
  if (IsFloating(tensor.type())) {
    ForEachRun(tensor, [&](double value, int64_t times) { nans += std::isnan(value) ? times : 0; });
  }
  return nans;
}

std::vector<NamedStatistics> ConstantStatistics(const Model& model) {
  std::vector<NamedStatistics> all;
  for (const Graph* graph : model.graphs()) {
    std::vector<Node> constants = graph->nodes();
    std::erase_if(constants, [](Node node) { return node.op() != "Const"; });
    for (const Node node : SortedByName(constants)) {
      all.push_back(
          {absl::StrCat(node.name(), ":0", graph->is_function() ? "@" : "", graph->name()),
           StatisticsOf(node.attr("value").tensor())});
    }
  }
  return all;
}

std::vector<NamedStatistics> DumpStatistics(absl::Span<const DebugTensor> dump) {
  struct Recordings {
    std::vector<std::optional<Statistics>> of_values;
    std::vector<std::optional<Statistics>> of_figures;
  };
  std::map<std::string, Recordings> by_name;
  for (const DebugTensor& recorded : dump) {
    Recordings& recordings = by_name[recorded.name];
    const Tensor tensor = recorded.tensor.value_or(Tensor());
    if (recorded.debug_op == "DebugNumericSummary") {
      recordings.of_figures.push_back(ReadFigures(tensor));
    } else if (recorded.debug_op != "DebugNanCount") {
      recordings.of_values.push_back(StatisticsOf(tensor));
    }
  }
  std::vector<NamedStatistics> all;
  for (const auto& [name, recordings] : by_name) {
    const auto& best = recordings.of_values.empty() ? recordings.of_figures : recordings.of_values;
    all.push_back({name, best.empty() ? std::nullopt : best.front()});
    for (size_t i = 1; i < best.size(); ++i)
      all.push_back({absl::StrCat(name, "#", i + 1), best[i]});
  }
  return all;
}

}  // namespace grapnel
