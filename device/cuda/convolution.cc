#include "device/cuda/convolution.h"

#include <algorithm>
#include <array>
#include <vector>

#include "device/cuda/engine.h"
#include "device/cuda/errors.h"

namespace grapnel::cuda {
namespace {

using Role = Operand::Role;

// The heuristics rank the engines, and the fastest is nearly always among their first few.
constexpr size_t kMaxEngines = 8;
// Tensor cores need 16 bytes, and cudaMalloc gives 256.
constexpr int64_t kAlignment = 32;

// The three directions have the same attributes under different names.
struct Direction {
  struct Tensor {
    Role role;
    cudnnBackendAttributeName_t name;
  };

  cudnnBackendDescriptorType_t operation;
  cudnnBackendAttributeName_t window;
  cudnnBackendAttributeName_t alpha;
  cudnnBackendAttributeName_t beta;
  Tensor tensors[3];
};

constexpr Direction kForward = {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                                CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
                                CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
                                CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
                                {{Role::kImage, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X},
                                 {Role::kFilter, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W},
                                 {Role::kResult, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y}}};
constexpr Direction kInputGradient = {
    CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
    {{Role::kImageGradient, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX},
     {Role::kFilter, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W},
     {Role::kResultGradient, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY}}};
constexpr Direction kFilterGradient = {
    CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
    {{Role::kImage, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X},
     {Role::kFilterGradient, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW},
     {Role::kResultGradient, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY}}};

Descriptor TensorOf(const KernelSpec& spec, Role role) {
  const Operand& operand = spec[role];
  const cudnnDataType_t type = CudnnType(operand.type);
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR, "describing a tensor")
      .Set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, &type)
      .Set(CUDNN_ATTR_TENSOR_DIMENSIONS, operand.dims)
      .Set(CUDNN_ATTR_TENSOR_STRIDES, operand.strides)
      .Set(CUDNN_ATTR_TENSOR_UNIQUE_ID, spec.IndexOf(role) + 1)
      .Set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, kAlignment)
      .Finalize();
}

// It has no count of groups: cuDNN divides the image's channels by the filter's.
Descriptor WindowOf(const Work& work) {
  auto list = [&](int64_t Work::Axis::*field) {
    std::vector<int64_t> values;
    for (const Work::Axis& axis : work.axes) values.push_back(axis.*field);
    return values;
  };
  const cudnnDataType_t sums =
      work.type == DataType::kDouble ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
  const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, "describing the window")
      .Set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, &sums)
      .Set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, &mode)
      .Set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, static_cast<int64_t>(work.axes.size()))
      .Set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, list(&Work::Axis::pad_before))
      .Set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, list(&Work::Axis::pad_after))
      .Set(CUDNN_ATTR_CONVOLUTION_DILATIONS, list(&Work::Axis::dilation))
      .Set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, list(&Work::Axis::stride))
      .Finalize();
}

// The caller creates the descriptors that cuDNN fills in.
std::vector<Descriptor> ConfigurationsOf(Descriptor& heuristics) {
  constexpr auto kResults = CUDNN_ATTR_ENGINEHEUR_RESULTS;
  int64_t count = heuristics.Get(kResults, CUDNN_TYPE_BACKEND_DESCRIPTOR, nullptr, 0);
  std::vector<Descriptor> configurations;
  std::vector<cudnnBackendDescriptor_t> raw;
  while (raw.size() < count) {
    configurations.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, "reading an engine");
    if (!configurations.back().status().ok()) return {};
    raw.push_back(configurations.back().get());
  }
  if (count == 0) return {};
  count =
      std::min(count, heuristics.Get(kResults, CUDNN_TYPE_BACKEND_DESCRIPTOR, raw.data(), count));
  configurations.erase(configurations.begin() + count, configurations.end());
  return configurations;
}

// TensorFlow never lets an engine round its inputs to a narrower type. On float32, one that uses
// tensor cores without that computes in TF32.
bool IsAcceptable(Descriptor& configuration, DataType type, bool uses_tf32) {
  Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR, "reading an engine");
  cudnnBackendDescriptor_t raw = engine.get();
  if (!engine.status().ok()) return false;
  configuration.Get(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, &raw);
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
  const int64_t count = std::min<int64_t>(
      notes.size(), engine.Get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                               notes.data(), notes.size()));
  auto is_refused = [&](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && type == DataType::kFloat && !uses_tf32);
  };
  return configuration.status().ok() && engine.status().ok() &&
         std::none_of(notes.begin(), notes.begin() + count, is_refused);
}

absl::Status Execute(cudnnHandle_t cudnn, const Descriptor& plan, absl::Span<void* const> operands,
                     void* workspace) {
  constexpr int64_t kIds[] = {1, 2, 3};
  Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, "passing the operands");
  pack.Set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, operands.data(),
           static_cast<int64_t>(operands.size()))
      .Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, kIds)
      .Set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, &workspace)
      .Finalize();
  if (!pack.status().ok()) return pack.status();
  return Check(cudnnBackendExecute(cudnn, plan.get(), pack.get()), "running the convolution");
}

}  // namespace

Descriptor ConvolutionOperation(const KernelSpec& spec) {
  const Work& work = spec.work;
  const Direction& direction = work.kind == Work::Kind::kConvolution ? kForward
                               : work.kind == Work::Kind::kConvolutionInputGradient
                                   ? kInputGradient
                                   : kFilterGradient;
  Descriptor operation(direction.operation, "describing the convolution");
  for (const Direction::Tensor& tensor : direction.tensors) {
    operation.Set(tensor.name, TensorOf(spec, tensor.role));
  }
  const Blend blend(work.type);
  const auto factor = work.type == DataType::kDouble ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
  return operation.Set(direction.window, WindowOf(work))
      .Set(direction.alpha, factor, blend.alpha)
      .Set(direction.beta, factor, blend.beta)
      .Finalize();
}

absl::StatusOr<std::vector<Engine>> ConvolutionEngines(const Session& session,
                                                       const KernelSpec& spec,
                                                       int64_t max_workspace_bytes) {
  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, "building the graph");
  graph.Set(CUDNN_ATTR_OPERATIONGRAPH_OPS, ConvolutionOperation(spec))
      .Set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, &session.cudnn)
      .Finalize();
  if (!graph.status().ok()) return graph.status();

  absl::Status failure = absl::UnimplementedError("cuDNN has no engine for it");
  std::vector<Engine> engines;
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, "asking the heuristics");
    heuristics.Set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
        .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, &mode)
        .Finalize();
    for (Descriptor& configuration : ConfigurationsOf(heuristics)) {
      if (engines.size() == kMaxEngines) break;
      if (!IsAcceptable(configuration, spec.work.type, session.uses_tf32)) continue;
      Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, "planning");
      int64_t workspace_bytes = 0;
      plan.Set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration)
          .Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, &session.cudnn)
          .Finalize()
          .Get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, &workspace_bytes);
      // The heuristics also propose engines that then turn the work down.
      if (!plan.status().ok()) {
        if (!absl::IsUnimplemented(plan.status())) failure = plan.status();
      } else if (workspace_bytes > max_workspace_bytes) {
        failure = absl::ResourceExhaustedError("its workspace does not fit in the GPU's memory");
      } else {
        // The configuration came from the heuristics, and may refer to their graph.
        auto launch = [cudnn = session.cudnn, heuristics, plan](absl::Span<void* const> operands,
                                                                void* workspace) {
          return Execute(cudnn, plan, operands, workspace);
        };
        engines.push_back({launch, workspace_bytes});
      }
    }
    if (!engines.empty()) return engines;
    const absl::Status& asked = heuristics.status();
    if (!asked.ok() && !absl::IsUnimplemented(asked)) return asked;
  }
  return failure;
}

}  // namespace grapnel::cuda
