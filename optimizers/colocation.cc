#include "optimizers/colocation.h"

#include <string>
#include <utility>
#include <vector>

#include <absl/strings/strip.h>

#include "analysis/annotations.h"

namespace grapnel {

void DropDanglingColocation(Graph& graph) {
  auto dangles = [&](absl::string_view entry) {
    return absl::ConsumePrefix(&entry, kColocationPrefix) && !graph.Find(entry);
  };
  for (const Node node : graph.nodes()) {
    const AttrValue* classes = node.attrs().Find("_class");
    if (classes == nullptr) continue;
    std::vector<std::string> entries = classes->list().strings;
    if (std::erase_if(entries, dangles) == 0) continue;
    if (entries.empty()) {
      graph.EraseAttr(node, "_class");
    } else {
      graph.SetAttr(node, "_class", AttrValue::Strings(std::move(entries)));
    }
  }
}

}  // namespace grapnel
