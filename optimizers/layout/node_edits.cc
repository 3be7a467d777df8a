#include "optimizers/layout/node_edits.h"

#include <utility>
#include <vector>

#include <absl/algorithm/container.h>

namespace grapnel::layout {
namespace {

using Kind = LayoutEdit::Kind;

AttrValue FlipAttr(const LayoutEdit& edit, Label label, int rank) {
  const AttrValue& value = edit.node.attr(edit.attr);
  const Dims permutation = label.Flip(rank);
  std::vector<int64_t> ints;
  int64_t mask = 0;
  switch (edit.kind) {
    case Kind::kFormat:
      if (edit.number == 5) return label.channels_first ? "NDHWC" : "NCDHW";
      return label.channels_first ? "NHWC" : "NCHW";
    case Kind::kAxisAttr:
      if (value.kind() == AttrValue::Kind::kInt) return label.FlipAxis(value.i(), rank);
      for (const int64_t axis : value.list().ints) ints.push_back(label.FlipAxis(axis, rank));
      return AttrValue::Ints(ints);
    case Kind::kPerAxisAttr:
      for (const int64_t axis : permutation) {
        const auto first = value.list().ints.begin() + axis * edit.number;
        ints.insert(ints.end(), first, first + edit.number);
      }
      return AttrValue::Ints(ints);
    case Kind::kShapeAttr:
      return label.FlipShape(value.shape());
    default:
      for (int i = 0; i < rank; ++i) mask |= (edit.number >> permutation[i] & 1) << i;
      return mask;
  }
}

Output FlipInput(Converter& converter, const LayoutEdit& edit, Label label, int rank) {
  const Input input{edit.node, edit.input};
  const absl::string_view suffix = label.Flipped().name();
  if (edit.kind == Kind::kSparseVector || edit.kind == Kind::kBlockVector) {
    const Axes entries = Permuted(edit.entries, label.Flip(rank));
    Dims indices(entries.begin(), entries.end());
    if (edit.kind == Kind::kBlockVector) {
      indices.erase(indices.begin());
      while (indices.size() > 1 && indices.back() == -1) indices.pop_back();
    }
    return converter.Reindex(input, suffix, indices, edit.number);
  }
  Dims dims = {1};
  Dims axes;
  if (edit.kind == Kind::kAxisInput) {
    const Tensor& value = *converter.rewriter().facts(input.source()).value;
    dims = value.dims();
    const Dims old = *value.ToInts();
    for (const int64_t axis : old) axes.push_back(label.FlipAxis(axis, rank));
    if (axes == old) return input.source();
  } else {
    const bool is_end = edit.kind == Kind::kRangeEnd;
    const int64_t element = is_end ? edit.entries.back() : edit.entries.front();
    axes = {label.FlipAxis(element, rank) + (is_end ? 1 : 0)};
  }
  const DataType type = edit.node.expected_input_type(edit.input);
  return converter.ConstantFor(input.source(), suffix, Tensor::FromInts(type, dims, axes));
}

AttrMap WithFlippedShape(const AttrMap& attrs, absl::string_view name, size_t index, Label label) {
  std::vector<Shape> shapes = attrs.Get(name).list().shapes;
  if (index >= shapes.size()) return attrs;
  shapes[index] = label.FlipShape(shapes[index]);
  return attrs.With(name, AttrValue::Shapes(std::move(shapes)));
}

}  // namespace

void ApplyEdit(Converter& converter, const LayoutEdit& edit, const Port& port) {
  const Node node = edit.node;
  Graph& graph = node.graph();
  if (!edit.attr.empty()) {
    AttrValue value = FlipAttr(edit, port.label, port.rank());
    if (value != node.attr(edit.attr)) graph.SetAttr(node, edit.attr, std::move(value));
  } else if (edit.kind == Kind::kOrderInputs) {
    const std::vector<Output> inputs(node.inputs().begin(), node.inputs().end());
    graph.SetInputs(node, Permuted(inputs, port.label.Flip(port.rank())));
  } else {
    converter.rewriter().Release(node.input(edit.input).node);
    graph.SetInput({node, edit.input}, FlipInput(converter, edit, port.label, port.rank()));
  }
}

void FlipDeclaredShapes(const Port& port) {
  const Node node = port.node;
  Graph& graph = node.graph();
  for (const absl::string_view name : {"_output_shapes", "output_shapes"}) {
    if (node.attrs().Find(name) == nullptr) continue;
    graph.SetAttrs(node, WithFlippedShape(node.attrs(), name, port.index, port.label));
  }
  if (node.role() == Role::kArgument && graph.header().attrs.Find("_input_shapes") != nullptr) {
    FunctionHeader header = graph.header();
    const size_t index = absl::c_find(header.args, node) - header.args.begin();
    header.attrs = WithFlippedShape(header.attrs, "_input_shapes", index, port.label);
    graph.SetHeader(std::move(header));
  }
}

}  // namespace grapnel::layout
