#include "optimizers/on_request/clear_devices.h"

#include "optimizers/rewriter.h"

namespace grapnel {

absl::Status ClearDevices(PassContext& context) {
  return RewriteNodes(context, [](Rewriter& rewriter, Node node) {
    if (node.device().empty()) return false;
    rewriter.graph().SetDevice(node, "");
    return true;
  });
}

}  // namespace grapnel
