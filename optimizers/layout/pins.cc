#include "optimizers/layout/pins.h"

#include <algorithm>
#include <string>

#include <absl/algorithm/container.h>

#include "optimizers/bind.h"

namespace grapnel::layout {

Pins::Pins(const PassContext& context) {
  const Graph& graph = context.model().main();
  auto keep = [&](Node node) {
    if (!node) return;
    Pin& pin = pins_[node];
    pin.is_kept = true;
    for (int port = 0; port < node.num_outputs(); ++port) pin.ports.push_back(port);
  };
  for (const TensorName& fetch : context.interface().fetches) {
    const Output tensor = fetch.In(graph);
    if (tensor && tensor.port < tensor.node.num_outputs()) {
      pins_[tensor.node].ports.push_back(tensor.port);
    }
  }
  for (const Feed& feed : context.interface().feeds) {
    const Node node = graph.Find(feed.tensor.node);
    if (node && (feed.is_optional || node.op() != "Placeholder" || IsStandIn(node))) keep(node);
  }
  for (const std::string& name : context.interface().kept_nodes) keep(graph.Find(name));
  for (auto& [node, pin] : pins_) {
    absl::c_sort(pin.ports);
    pin.ports.erase(std::unique(pin.ports.begin(), pin.ports.end()), pin.ports.end());
  }
}

std::vector<int> Pins::PortsOf(Node node) const {
  const auto found = pins_.find(node);
  return found != pins_.end() ? found->second.ports : std::vector<int>();
}

bool Pins::Fetches(Output tensor) const {
  const auto found = pins_.find(tensor.node);
  return found != pins_.end() && absl::c_binary_search(found->second.ports, tensor.port);
}

bool Pins::MayReorder(Node node) const {
  const auto found = pins_.find(node);
  return node.role() != Role::kSwitch && (found == pins_.end() || !found->second.is_kept);
}

}  // namespace grapnel::layout
