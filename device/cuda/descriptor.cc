#include "device/cuda/descriptor.h"

#include "device/cuda/errors.h"

namespace grapnel::cuda {

Descriptor::State::~State() {
  if (descriptor != nullptr) cudnnBackendDestroyDescriptor(descriptor);
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type, absl::string_view what)
    : state_(std::make_shared<State>()) {
  state_->what = what;
  state_->status = Check(cudnnBackendCreateDescriptor(type, &state_->descriptor), what);
}

Descriptor& Descriptor::Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                            const void* values, int64_t count) {
  if (!status().ok()) return *this;
  state_->status = Check(cudnnBackendSetAttribute(get(), name, type, count, values), state_->what);
  return *this;
}

Descriptor& Descriptor::Set(cudnnBackendAttributeName_t name, absl::Span<const int64_t> values) {
  return Set(name, CUDNN_TYPE_INT64, values.data(), static_cast<int64_t>(values.size()));
}

Descriptor& Descriptor::Set(cudnnBackendAttributeName_t name, int64_t value) {
  return Set(name, CUDNN_TYPE_INT64, &value);
}

Descriptor& Descriptor::Set(cudnnBackendAttributeName_t name, const Descriptor& part) {
  state_->status.Update(part.status());
  state_->parts.push_back(part.state_);
  return Set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, &part.state_->descriptor);
}

Descriptor& Descriptor::Finalize() {
  if (status().ok()) state_->status = Check(cudnnBackendFinalize(get()), state_->what);
  return *this;
}

int64_t Descriptor::Get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                        void* values, int64_t capacity) {
  if (!status().ok()) return 0;
  int64_t count = 0;
  state_->status =
      Check(cudnnBackendGetAttribute(get(), name, type, capacity, &count, values), state_->what);
  return status().ok() ? count : 0;
}

}  // namespace grapnel::cuda
