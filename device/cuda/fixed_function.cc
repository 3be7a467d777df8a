// Pooling and batch norms. TensorFlow runs them through these calls and not through the graph API,
// so these are the times that a graph will see.

#include <memory>
#include <vector>

#include "device/cuda/engine.h"
#include "device/cuda/errors.h"

namespace grapnel::cuda {
namespace {

using Kind = Work::Kind;
using Role = Operand::Role;

// TensorFlow's default.
constexpr double kEpsilon = 1e-4;

std::vector<int> Narrowed(const std::vector<int64_t>& values) {
  return {values.begin(), values.end()};
}

// A descriptor for each operand of a spec.
class Tensors {
 public:
  explicit Tensors(const KernelSpec& spec) : spec_(spec) {
    for (const Operand& operand : spec.operands) {
      cudnnTensorDescriptor_t raw = nullptr;
      status_ = Check(cudnnCreateTensorDescriptor(&raw), "describing a tensor");
      if (!status_.ok()) return;
      descriptors_.emplace_back(raw, cudnnDestroyTensorDescriptor);
      status_ = Check(cudnnSetTensorNdDescriptor(
                          raw, CudnnType(operand.type), static_cast<int>(operand.dims.size()),
                          Narrowed(operand.dims).data(), Narrowed(operand.strides).data()),
                      "describing a tensor");
      if (!status_.ok()) return;
    }
  }

  const absl::Status& status() const { return status_; }
  const KernelSpec& spec() const { return spec_; }
  cudnnTensorDescriptor_t operator[](Role role) const {
    return descriptors_[spec_.IndexOf(role)].get();
  }

 private:
  KernelSpec spec_;
  std::vector<std::shared_ptr<cudnnTensorStruct>> descriptors_;
  absl::Status status_;
};

cudnnStatus_t Pool(cudnnHandle_t cudnn, cudnnPoolingDescriptor_t window, const Tensors& tensors,
                   absl::Span<void* const> operands) {
  using enum Operand::Role;
  const KernelSpec& spec = tensors.spec();
  auto at = [&](Role role) { return operands[spec.IndexOf(role)]; };
  const Blend blend(spec.work.type);
  if (spec.work.kind == Kind::kMaxPool || spec.work.kind == Kind::kAveragePool) {
    return cudnnPoolingForward(cudnn, window, blend.alpha, tensors[kImage], at(kImage), blend.beta,
                               tensors[kResult], at(kResult));
  }
  return cudnnPoolingBackward(cudnn, window, blend.alpha, tensors[kResult], at(kResult),
                              tensors[kResultGradient], at(kResultGradient), tensors[kImage],
                              at(kImage), blend.beta, tensors[kImageGradient], at(kImageGradient));
}

cudnnStatus_t Normalize(cudnnHandle_t cudnn, const Tensors& tensors,
                        absl::Span<void* const> operands) {
  using enum Operand::Role;
  constexpr cudnnBatchNormMode_t kMode = CUDNN_BATCHNORM_SPATIAL;
  const KernelSpec& spec = tensors.spec();
  auto at = [&](Role role) { return operands[spec.IndexOf(role)]; };
  const Blend blend(spec.work.type);
  if (spec.work.kind == Kind::kBatchNormInference) {
    return cudnnBatchNormalizationForwardInference(
        cudnn, kMode, blend.alpha, blend.beta, tensors[kImage], at(kImage), tensors[kResult],
        at(kResult), tensors[kScale], at(kScale), at(kOffset), at(kMean), at(kVariance), kEpsilon);
  }
  if (spec.work.kind == Kind::kBatchNormTraining) {
    return cudnnBatchNormalizationForwardTraining(
        cudnn, kMode, blend.alpha, blend.beta, tensors[kImage], at(kImage), tensors[kResult],
        at(kResult), tensors[kScale], at(kScale), at(kOffset), /*exponentialAverageFactor=*/1,
        /*resultRunningMean=*/nullptr, /*resultRunningVariance=*/nullptr, kEpsilon, at(kMean),
        at(kVariance));
  }
  return cudnnBatchNormalizationBackward(
      cudnn, kMode, blend.alpha, blend.beta, blend.alpha, blend.beta, tensors[kImage], at(kImage),
      tensors[kResultGradient], at(kResultGradient), tensors[kImageGradient], at(kImageGradient),
      tensors[kScale], at(kScale), at(kScaleGradient), at(kOffsetGradient), kEpsilon, at(kMean),
      at(kVariance));
}

}  // namespace

absl::StatusOr<Engine> PoolingEngine(const Session& session, const KernelSpec& spec) {
  const Tensors tensors(spec);
  if (!tensors.status().ok()) return tensors.status();
  auto list = [&](int64_t Work::Axis::*field) {
    std::vector<int> values;
    for (const Work::Axis& axis : spec.work.axes) values.push_back(static_cast<int>(axis.*field));
    return values;
  };
  cudnnPoolingDescriptor_t raw = nullptr;
  absl::Status status = Check(cudnnCreatePoolingDescriptor(&raw), "describing the window");
  if (!status.ok()) return status;
  const std::shared_ptr<cudnnPoolingStruct> window(raw, cudnnDestroyPoolingDescriptor);
  const bool is_max = spec.work.kind == Kind::kMaxPool || spec.work.kind == Kind::kMaxPoolGradient;
  status = Check(cudnnSetPoolingNdDescriptor(
                     raw, is_max ? CUDNN_POOLING_MAX : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING,
                     CUDNN_NOT_PROPAGATE_NAN, static_cast<int>(spec.work.axes.size()),
                     list(&Work::Axis::window).data(), list(&Work::Axis::pad_before).data(),
                     list(&Work::Axis::stride).data()),
                 "describing the window");
  if (!status.ok()) return status;
  return Engine{[cudnn = session.cudnn, window, tensors](absl::Span<void* const> operands, void*) {
    return Check(Pool(cudnn, window.get(), tensors, operands), "running the pooling");
  }};
}

absl::StatusOr<Engine> BatchNormEngine(const Session& session, const KernelSpec& spec) {
  const Tensors tensors(spec);
  if (!tensors.status().ok()) return tensors.status();
  return Engine{[cudnn = session.cudnn, tensors](absl::Span<void* const> operands, void*) {
    return Check(Normalize(cudnn, tensors, operands), "running the batch norm");
  }};
}

}  // namespace grapnel::cuda
