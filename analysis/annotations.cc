#include "analysis/annotations.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "analysis/wording.h"
#include "graph_view/graph.h"

namespace grapnel {

std::vector<absl::string_view> DanglingColocations(Node node) {
  std::vector<absl::string_view> names;
  for (absl::string_view name : node.attrs().Get("_class").list().strings) {
    if (absl::ConsumePrefix(&name, "loc:@") && !node.graph().Find(name)) names.push_back(name);
  }
  return names;
}

std::string StaleShapes(Node node, Shapes& shapes) {
  if (!DeclaresShapes(node) || node.role() == Role::kArgument) return "";
  const std::vector<Shape>& declared = node.attr("_output_shapes").list().shapes;
  const int outputs = node.num_outputs();
  // TensorFlow ignores shapes beyond the last output.
  if (static_cast<int>(declared.size()) < outputs) {
    return absl::StrCat("declares ", Counted(declared.size(), "shape"), " for ",
                        Counted(outputs, "output"));
  }
  for (int port = 0; port < outputs; ++port) {
    const Shape& actual = shapes.of(node.output(port)).shape;
    if (Meet(actual, declared[port])) continue;
    return absl::StrCat("declares ", declared[port].ToString(), " for output ", port, ", which is ",
                        actual.ToString());
  }
  return "";
}

}  // namespace grapnel
