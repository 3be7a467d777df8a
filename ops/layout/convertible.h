#pragma once

#include "ops/layout/rules.h"
#include "ops/op_info.h"

namespace grapnel {

inline bool CanChangeLayout(const OpInfo& op) {
  return op.layout != nullptr && op.layout != layout::ChannelsLastOnly &&
         op.layout != layout::LastAxisOnly;
}

}  // namespace grapnel
