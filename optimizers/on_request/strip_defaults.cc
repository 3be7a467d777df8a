#include "optimizers/on_request/strip_defaults.h"

#include <utility>
#include <vector>

#include "optimizers/rewriter.h"

namespace grapnel {

absl::Status StripDefaultAttrs(PassContext& context) {
  return RewriteNodes(context, [](Rewriter& rewriter, Node node) {
    std::vector<Attr> attrs(node.attrs().begin(), node.attrs().end());
    const size_t stripped = std::erase_if(attrs, [&](const Attr& attr) {
      const AttrValue* by_default = node.op_type().defaults.Find(attr.name);
      return by_default != nullptr && *by_default == attr.value;
    });
    if (stripped > 0) rewriter.graph().SetAttrs(node, AttrMap(std::move(attrs)));
    return stripped > 0;
  });
}

}  // namespace grapnel
