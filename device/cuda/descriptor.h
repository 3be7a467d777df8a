#pragma once

#include <cudnn.h>

#include <cstdint>
#include <memory>
#include <vector>

#include <absl/status/status.h>
#include <absl/strings/string_view.h>
#include <absl/types/span.h>

namespace grapnel::cuda {

// A descriptor of cuDNN's graph API. Copies share it. After an error every call does nothing and
// status() tells the first one, also that of a descriptor which this one was given.
class Descriptor {
 public:
  // `what` names it in errors, and must outlive it.
  Descriptor(cudnnBackendDescriptorType_t type, absl::string_view what);

  Descriptor& Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                  const void* values, int64_t count = 1);
  Descriptor& Set(cudnnBackendAttributeName_t name, absl::Span<const int64_t> values);
  Descriptor& Set(cudnnBackendAttributeName_t name, int64_t value);
  // `part` is kept alive, since cuDNN does not promise to copy it.
  Descriptor& Set(cudnnBackendAttributeName_t name, const Descriptor& part);
  Descriptor& Finalize();

  // Reads up to `capacity` values, and returns how many there are. 0 after an error.
  int64_t Get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, void* values,
              int64_t capacity = 1);

  cudnnBackendDescriptor_t get() const { return state_->descriptor; }
  const absl::Status& status() const { return state_->status; }

 private:
  struct State {
    ~State();

    cudnnBackendDescriptor_t descriptor = nullptr;
    absl::string_view what;
    absl::Status status;
    std::vector<std::shared_ptr<State>> parts;
  };

  std::shared_ptr<State> state_;
};

}  // namespace grapnel::cuda
