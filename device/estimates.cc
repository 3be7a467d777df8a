#include "device/estimates.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>

namespace grapnel {
namespace {

// Any op takes this much longer in the slower layout.
constexpr double kSlowdown = 1.1;
// A convolution in the slower layout also converts its images on the way in and out. That is taken
// to be a little cheaper than two Transpose nodes, so that a lone cheap convolution is left alone.
constexpr double kInternalTransposeShare = 0.8;

// TensorFlow runs these as one matrix product when the channels are last.
bool IsMatrixProduct(const Work& work) {
  auto is_pointwise = [](const Work::Axis& axis) {
    return axis.window == 1 && axis.stride == 1 && axis.pad_before + axis.pad_after == 0;
  };
  return work.is_convolution() && work.groups == 1 && absl::c_all_of(work.axes, is_pointwise);
}

// Its own depthwise kernels take either layout as it is.
bool ConvertsInternally(const Work& work) {
  return work.is_convolution() && (work.groups == 1 || work.groups != work.channels);
}

}  // namespace

double Estimates::Microseconds(const Work& work, Layout layout) const {
  const auto found = types.find(work.type);
  const Arithmetic& arithmetic = found != types.end() ? found->second : types.at(DataType::kFloat);
  const double bytes_per_microsecond = gigabytes_per_second * 1e3;
  const double busy =
      std::max(work.Flops() / (arithmetic.tflops * 1e6), work.Bytes() / bytes_per_microsecond);
  if (work.kind == Work::Kind::kTranspose || arithmetic.faster.value_or(layout) == layout ||
      (layout == Layout::kChannelsLast && IsMatrixProduct(work))) {
    return launch_microseconds + busy;
  }

  auto conversion = [&](int64_t channels, double pixels) {
    if (!ConvertsInternally(work) || channels == 1 || pixels == 1) return 0.0;
    const double bytes = 2 * pixels * work.batch * channels * SizeOf(work.type);
    return kInternalTransposeShare * (launch_microseconds + bytes / bytes_per_microsecond);
  };
  return launch_microseconds + kSlowdown * busy + conversion(work.channels, work.InputPixels()) +
         conversion(work.output_channels, work.OutputPixels());
}

const Estimates* FindBuiltInEstimates(absl::string_view name) {
  for (const Estimates& estimates : BuiltInEstimates()) {
    if (absl::EqualsIgnoreCase(estimates.name, name)) return &estimates;
  }
  return nullptr;
}

}  // namespace grapnel
