#include "device/work.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace grapnel {
namespace {

using Axis = Work::Axis;

struct KindInfo {
  absl::string_view name;
  // How often it reads or writes a tensor of the size of the forward op's input, and of its output.
  int input_passes;
  int output_passes;
  int flops_per_element;  // For each place of the window.
};

const KindInfo& InfoOf(Work::Kind kind) {
  static constexpr KindInfo kKinds[] = {
      {"conv", 1, 1, 2},
      {"conv-input-grad", 1, 1, 2},
      {"conv-filter-grad", 1, 1, 2},
      {"max-pool", 1, 1, 1},
      {"max-pool-grad", 2, 2, 1},
      {"avg-pool", 1, 1, 1},
      {"avg-pool-grad", 1, 1, 1},
      {"batch-norm", 1, 1, 2},
      {"batch-norm-training", 2, 1, 5},
      {"batch-norm-grad", 3, 2, 8},
      {"transpose", 1, 1, 0},
  };
  return kKinds[static_cast<int>(kind)];
}

}  // namespace

absl::string_view NameOf(Layout layout) {
  return layout == Layout::kChannelsFirst ? "nchw" : "nhwc";
}

Work Work::Transpose(DataType type, int64_t batch, int64_t channels, int64_t pixels) {
  return {Kind::kTranspose, type, batch, channels, channels, 1, {Axis{pixels}}};
}

double Work::InputPixels() const {
  return absl::c_accumulate(axes, 1.0, [](double all, const Axis& a) { return all * a.size; });
}

double Work::OutputPixels() const {
  return absl::c_accumulate(axes, 1.0,
                            [](double all, const Axis& a) { return all * a.output_size(); });
}

double Work::WindowSize() const {
  return absl::c_accumulate(axes, 1.0, [](double all, const Axis& a) { return all * a.window; });
}

double Work::Flops() const {
  const int64_t depth = is_convolution() ? channels / groups : 1;
  return OutputPixels() * batch * output_channels * WindowSize() * depth *
         InfoOf(kind).flops_per_element;
}

double Work::Bytes() const {
  const int64_t depth = is_convolution() ? channels / groups : 0;
  const double elements = InputPixels() * batch * channels * InfoOf(kind).input_passes +
                          OutputPixels() * batch * output_channels * InfoOf(kind).output_passes +
                          WindowSize() * depth * output_channels;
  return elements * SizeOf(type);
}

std::string Work::Key() const {
  std::string key =
      absl::StrCat(InfoOf(kind).name, " ", NameOf(type), " n=", batch, " c=", channels);
  auto append = [&](absl::string_view name, int64_t Axis::*field) {
    absl::StrAppend(&key, " ", name, "=",
                    absl::StrJoin(axes, "x", [&](std::string* out, const Axis& axis) {
                      absl::StrAppend(out, axis.*field);
                    }));
  };
  auto has = [&](int64_t Axis::*field, int64_t usual) {
    return absl::c_any_of(axes, [&](const Axis& axis) { return axis.*field != usual; });
  };
  append("size", &Axis::size);
  if (is_convolution()) absl::StrAppend(&key, " k=", output_channels);
  if (groups != 1) absl::StrAppend(&key, " groups=", groups);
  if (is_convolution() || is_pooling()) append("window", &Axis::window);
  if (has(&Axis::stride, 1)) append("stride", &Axis::stride);
  if (has(&Axis::dilation, 1)) append("dilation", &Axis::dilation);
  if (has(&Axis::pad_before, 0) || has(&Axis::pad_after, 0)) {
    absl::StrAppend(&key, " pad=", absl::StrJoin(axes, "x", [](std::string* out, const Axis& axis) {
      absl::StrAppend(out, axis.pad_before, "+", axis.pad_after);
    }));
  }
  return key;
}

}  // namespace grapnel
