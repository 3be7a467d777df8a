#include "ops/linear.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <Eigen/Core>

#include "ops/dims.h"
#include "ops/numbers.h"
#include "ops/op_info.h"
#include "ops/parallel.h"

namespace grapnel {
namespace {

using Factors = std::vector<double>;

// The weights as a matrix: row r is multiplied by `rows[r % rows.size()]` and by `columns`. Each
// row is scaled while its copy is still in the cache.
template <typename T>
bool ScaleRows(const Tensor& weights, const Factors& rows, const Factors& columns, T* result) {
  using Row = Eigen::Array<T, Eigen::Dynamic, 1>;
  const int64_t width = columns.size();
  const Row factors = Eigen::Map<const Eigen::ArrayXd>(columns.data(), width).cast<T>();
  return ParallelFor(weights.size() / width, width, [&](int64_t begin, int64_t end) {
    Row zeros = Row::Zero(width);  // Until a product is not finite.
    for (int64_t r = begin; r < end; ++r) {
      Eigen::Map<Row> row(result + r * width, width);
      std::memcpy(row.data(), weights.stored_bytes().data() + r * width * sizeof(T),
                  width * sizeof(T));
      row *= factors * static_cast<T>(rows[r % rows.size()]);
      zeros += row * 0;
    }
    return zeros.sum() == 0;
  });
}

// A half has little range to spare, so this also refuses weights that would all lose precision.
bool ScaleNarrowRows(const Tensor& weights, const Factors& rows, const Factors& columns,
                     char* result) {
  constexpr double kLeastUsefulHalf = 0x1p-12;
  double largest = 0;
  for (int64_t i = 0; i < weights.size(); ++i) {
    const double factor = rows[i / columns.size() % rows.size()] * columns[i % columns.size()];
    const double value = RoundTo(weights.type(), weights.DoubleAt(i) * factor);
    if (!std::isfinite(value)) return false;
    largest = std::max(largest, std::abs(value));
    Store(value, weights.type(), result + i * SizeOf(weights.type()));
  }
  return weights.type() != DataType::kHalf || largest >= kLeastUsefulHalf;
}

// Scales that small go with data that is large enough to make up for them, and would leave nothing
// of the weights. A dead channel among others has such a scale too, and does no harm.
bool AllUnderflow(const Factors& rows, const Factors& columns, DataType type) {
  const auto largest = [](const Factors& factors) {
    return Eigen::Map<const Eigen::ArrayXd>(factors.data(), std::ssize(factors)).abs().maxCoeff();
  };
  const double least_useful = type == DataType::kDouble ? 0x1p-900 : 0x1p-80;
  return largest(rows) > 0 && largest(columns) > 0 &&
         largest(rows) * largest(columns) < least_useful;
}

// One value for each channel, from a constant that broadcasts along all other axes.
std::optional<Factors> PerChannel(const Tensor* value, ChannelAxis channels) {
  if (value == nullptr || !IsFloating(value->type()) || value->rank() > channels.rank) {
    return std::nullopt;
  }
  const int axis = channels.axis - (channels.rank - value->rank());
  const bool varies = axis >= 0 && value->dims()[axis] == channels.size;
  if (value->size() != (varies ? channels.size : 1)) return std::nullopt;
  Factors result(channels.size);
  for (int64_t i = 0; i < channels.size; ++i) result[i] = value->DoubleAt(varies ? i : 0);
  return result;
}

// A vector with an entry for each channel of an op that has a `data_format`.
std::optional<Factors> Parameter(Node node, int index, ChannelAxis channels,
                                 ConstantLookup constant) {
  const Tensor* value = constant(node.input(index));
  if (value == nullptr || value->dims() != Dims{channels.size} ||
      channels.axis != (HasChannelsFirst(node) ? 1 : channels.rank - 1)) {
    return std::nullopt;
  }
  return PerChannel(value, {1, 0, channels.size});
}

std::optional<ChannelAffine> OfBatchNorm(Node node, ChannelAxis channels, ConstantLookup constant) {
  const bool is_fused = Is(node, Trait::kBatchNorm);
  const auto gamma = Parameter(node, is_fused ? 1 : 4, channels, constant);
  const auto beta = Parameter(node, is_fused ? 2 : 3, channels, constant);
  const auto mean = Parameter(node, is_fused ? 3 : 1, channels, constant);
  const auto variance = Parameter(node, is_fused ? 4 : 2, channels, constant);
  if (node.attr("is_training").b() || !gamma || !beta || !mean || !variance) return std::nullopt;
  const double epsilon = node.attr(is_fused ? "epsilon" : "variance_epsilon").f();
  const bool has_gamma = is_fused || node.attr("scale_after_normalization").b();
  ChannelAffine affine = ChannelAffine::Identity(channels.size);
  for (int64_t i = 0; i < channels.size; ++i) {
    affine.scale[i] = (has_gamma ? (*gamma)[i] : 1) / std::sqrt((*variance)[i] + epsilon);
    affine.shift[i] = (*beta)[i] - (*mean)[i] * affine.scale[i];
  }
  return affine;
}

std::optional<ChannelAffine> OfArithmetic(Input input, ChannelAxis channels,
                                          ConstantLookup constant) {
  const Node node = input.node;
  const bool is_bias = node.op() == "BiasAdd" || node.op() == "BiasAddV1";
  const bool adds = Is(node, Trait::kAdds) || (is_bias && input.index == 0);
  const bool divides = Is(node, Trait::kDivides) && input.index == 0;
  if (!adds && !divides && node.op() != "Mul" && node.op() != "Sub") return std::nullopt;
  const std::optional<Factors> operand =
      is_bias ? Parameter(node, 1, channels, constant)
              : PerChannel(constant(node.input(1 - input.index)), channels);
  if (!operand) return std::nullopt;
  ChannelAffine affine = ChannelAffine::Identity(channels.size);
  if (adds) {
    affine.shift = *operand;
  } else if (divides) {
    absl::c_transform(*operand, affine.scale.begin(), [](double x) { return 1 / x; });
  } else if (node.op() == "Mul") {
    affine.scale = *operand;
  } else if (input.index == 0) {
    absl::c_transform(*operand, affine.shift.begin(), [](double x) { return -x; });
  } else {
    affine = {Factors(channels.size, -1), *operand};
  }
  return affine;
}

// In a reshaped tensor, an axis of the same size with as many elements after it.
std::optional<ChannelAxis> AfterReshape(const Shape& from, const Shape& to, ChannelAxis channels) {
  if (!channels.is_last() && from.rank() != channels.rank) return std::nullopt;
  const int64_t after =
      channels.is_last() ? 1 : ProductOfDims(from.dims(), channels.axis + 1, from.rank());
  for (int axis = to.rank() - 1; axis >= 0 && after > 0; --axis) {
    if (to.dim(axis) == channels.size && ProductOfDims(to.dims(), axis + 1, to.rank()) == after) {
      return ChannelAxis{to.rank(), axis, channels.size};
    }
  }
  return std::nullopt;
}

}  // namespace

bool HasChannelsFirst(Node node) { return absl::StartsWith(node.attr("data_format").s(), "NC"); }

std::optional<LinearOp> LinearOp::Of(Node node) {
  using enum Order;
  const absl::string_view op = node.op();
  if (Is(node, Trait::kMatMul)) {
    const bool transposed = node.attr("transpose_b").b() || node.attr("adj_y").b();
    const bool data_transposed = node.attr("transpose_a").b() || node.attr("adj_x").b();
    return LinearOp{0, op == "MatMul" ? 2 : 0, transposed ? kOutIn : kInOut, false,
                    data_transposed};
  }
  if (!Is(node, Trait::kConvolution) || node.attr("data_format").s() == "NCHW_VECT_C") {
    return std::nullopt;
  }
  const bool first = HasChannelsFirst(node);
  if (op == "Conv2D") return LinearOp{0, 4, kInOut, first};
  if (op == "Conv3D") return LinearOp{0, 5, kInOut, first};
  if (op == "DepthwiseConv2dNative") return LinearOp{0, 4, kDepthwise, first};
  if (op == "Conv2DBackpropInput") return LinearOp{2, 4, kOutIn, first};
  if (op == "Conv3DBackpropInputV2") return LinearOp{2, 5, kOutIn, first};
  return std::nullopt;
}

int64_t LinearOp::InputChannels(const Dims& weights) const {
  return weights[weights.size() - (order == Order::kOutIn ? 1 : 2)];
}

int64_t LinearOp::OutputChannels(const Dims& weights) const {
  const int64_t last = weights[weights.size() - (order == Order::kOutIn ? 2 : 1)];
  return order == Order::kDepthwise ? InputChannels(weights) * last : last;
}

std::optional<Tensor> LinearOp::ScaledWeights(const Tensor& weights, const Factors& before,
                                              const Factors& after) const {
  Factors rows = before, columns = after;
  if (order == Order::kOutIn) std::swap(rows, columns);
  if (order == Order::kDepthwise) {
    // Output channel c * multiplier + m comes from slice [c, m].
    for (size_t i = 0; i < columns.size(); ++i) columns[i] *= before[i / weights.dims().back()];
    rows = {1};
  }
  if (AllUnderflow(rows, columns, weights.type())) return std::nullopt;
  const Tensor whole = weights.stored_count() < weights.size() ? weights.Dense() : weights;
  TensorBuffer result(weights.type(), weights.dims());
  const bool in_range = weights.type() == DataType::kFloat
                            ? ScaleRows(whole, rows, columns, result.data<float>().data())
                        : weights.type() == DataType::kDouble
                            ? ScaleRows(whole, rows, columns, result.data<double>().data())
                            : ScaleNarrowRows(whole, rows, columns, result.bytes());
  return in_range ? std::optional(std::move(result).Finish()) : std::nullopt;
}

ChannelAffine ChannelAffine::Identity(int64_t channels) {
  return {Factors(channels, 1), Factors(channels, 0)};
}

std::optional<ChannelAffine> ChannelAffine::Of(Input input, ChannelAxis channels,
                                               ConstantLookup constant) {
  const Node node = input.node;
  std::optional<ChannelAffine> affine;
  if (Is(node, Trait::kBatchNorm) || node.op() == "BatchNormWithGlobalNormalization") {
    if (input.index == 0) affine = OfBatchNorm(node, channels, constant);
  } else if (node.op() == "Neg") {
    affine = {Factors(channels.size, -1), Factors(channels.size, 0)};
  } else {
    affine = OfArithmetic(input, channels, constant);
  }
  return affine && affine->IsFinite(DataType::kDouble) ? affine : std::nullopt;
}

ChannelAffine ChannelAffine::Then(const ChannelAffine& next) const {
  ChannelAffine both = next;
  for (size_t i = 0; i < scale.size(); ++i) {
    both.scale[i] *= scale[i];
    both.shift[i] += shift[i] * next.scale[i];
  }
  return both;
}

bool ChannelAffine::IsFinite(DataType type) const {
  const auto is_finite = [type](double x) { return std::isfinite(RoundTo(type, x)); };
  return absl::c_all_of(scale, is_finite) && absl::c_all_of(shift, is_finite);
}

bool ChannelAffine::scales() const {
  return absl::c_any_of(scale, [](double x) { return x != 1; });
}

bool ChannelAffine::shifts() const {
  return absl::c_any_of(shift, [](double x) { return x != 0; });
}

std::optional<ChannelAxis> ChannelsAfterMove(Input input, ChannelAxis channels,
                                             ConstantLookup constant,
                                             absl::FunctionRef<const Shape&(Output)> shape) {
  const Node node = input.node;
  if (input.index != 0) return std::nullopt;
  if (Is(node, Trait::kForwardsInput)) return channels;
  if (Is(node, Trait::kReshapes)) {
    return AfterReshape(shape(input.source()), shape(node.output()), channels);
  }
  if (node.op() == "Transpose") {
    const std::optional<Dims> permutation = IntsOf(constant(node.input(1)));
    const std::optional<Dims> inverse =
        permutation ? InverseOfPermutation(*permutation) : std::nullopt;
    if (!inverse || inverse->size() != channels.rank) return std::nullopt;
    return ChannelAxis{channels.rank, static_cast<int>((*inverse)[channels.axis]), channels.size};
  }
  if (node.op() == "BatchToSpace" && channels.axis == 3) return channels;
  if (node.op() == "BatchToSpaceND" && channels.axis > 0) {
    const int index = channels.axis - 1;
    const std::optional<Dims> block = IntsOf(constant(node.input(1)));
    if (!block) return std::nullopt;
    if (index >= block->size()) return channels;
    const std::optional<Dims> crops = IntsOf(constant(node.input(2)));
    if (crops && crops->size() == 2 * block->size() && (*block)[index] == 1 &&
        (*crops)[2 * index] == 0 && (*crops)[2 * index + 1] == 0) {
      return channels;
    }
  }
  return std::nullopt;
}

}  // namespace grapnel
