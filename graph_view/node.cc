#include "graph_view/node.h"

#include <algorithm>
#include <utility>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "graph_view/graph.h"

namespace grapnel {
namespace {

// Analyses keep a record for each output, so a few bytes must not declare billions of them.
constexpr int64_t kMaxTensorsPerArg = 1 << 22;

// A function's signature has no lists, and may be very long.
bool CallsByName(Node node) {
  return node.op_type().function != nullptr && node.op_type().registered_index < 0;
}

int TotalCount(Node node, const std::vector<ArgSignature>& args) {
  if (CallsByName(node)) return static_cast<int>(args.size());
  int64_t total = 0;
  for (const ArgSignature& arg : args) {
    const int count = TensorCount(node, arg);
    total += count;
    if (count < 0 || total >= kFirstSpelledPort) return -1;
  }
  return static_cast<int>(total);
}

// The argument that holds tensor `index`, which becomes its place within that argument.
const ArgSignature* Locate(Node node, const std::vector<ArgSignature>& args, int& index) {
  if (CallsByName(node)) {
    return index >= 0 && index < args.size() ? &args[std::exchange(index, 0)] : nullptr;
  }
  for (const ArgSignature& arg : args) {
    const int count = TensorCount(node, arg);
    if (count < 0 || index < 0) return nullptr;
    if (index < count) return &arg;
    index -= count;
  }
  return nullptr;
}

DataType TypeAt(Node node, const std::vector<ArgSignature>& args, int index) {
  const ArgSignature* arg = Locate(node, args, index);
  if (arg == nullptr) return DataType::kInvalid;
  DataType type = arg->type;
  if (!arg->type_attr.empty()) type = node.attr(arg->type_attr).type();
  if (!arg->type_list_attr.empty()) type = node.attr(arg->type_list_attr).list().types[index];
  return arg->is_ref ? RefType(type) : type;
}

bool IsHandle(Node node, const ArgSignature& arg) {
  const auto is_handle = [](DataType type) { return IsRef(type) || type == DataType::kResource; };
  if (arg.is_ref || is_handle(arg.type)) return true;
  if (!arg.type_attr.empty()) return is_handle(node.attr(arg.type_attr).type());
  return !arg.type_list_attr.empty() &&
         absl::c_any_of(node.attr(arg.type_list_attr).list().types, is_handle);
}

bool NamesFunction(const Attr& attr) {
  const AttrValue::Kind kind = attr.value.kind();
  return kind == AttrValue::Kind::kFunction ||
         (kind == AttrValue::Kind::kList && !attr.value.list().functions.empty());
}

}  // namespace

void NodeData::SetFields(NodeFields new_fields) {
  fields = std::move(new_fields);
  names_function = absl::c_any_of(fields.attrs, NamesFunction);
  takes_handle = false;
  if (fields.op->registered_index < 0) return;
  const Node node(this);
  const OpSignature& signature = *node.signature();
  num_outputs = TotalCount(node, signature.outputs);
  first_output_type = TypeAt(node, signature.outputs, 0);
  takes_handle = absl::c_any_of(signature.inputs, [&](auto& arg) { return IsHandle(node, arg); });
}

int TensorCount(Node node, const ArgSignature& arg) {
  if (!arg.type_list_attr.empty()) {
    const AttrValue& types = node.attr(arg.type_list_attr);
    return types.has_value() ? static_cast<int>(types.list().types.size()) : -1;
  }
  if (arg.number_attr.empty()) return 1;
  const AttrValue& number = node.attr(arg.number_attr);
  const bool valid =
      number.kind() == AttrValue::Kind::kInt && number.i() >= 0 && number.i() <= kMaxTensorsPerArg;
  return valid ? static_cast<int>(number.i()) : -1;
}

const AttrValue& Node::attr(absl::string_view name) const {
  const AttrValue* value = attrs().Find(name);
  return value != nullptr ? *value : op_type().defaults.Get(name);
}

std::vector<Input> Node::readers() const {
  std::vector<Input> all;
  all.reserve(num_readers());
  for (const NodeData::Port& port : data_->ports) {
    all.insert(all.end(), port.readers.begin(), port.readers.end());
  }
  return all;
}

absl::InlinedVector<Output, 2> Node::read_outputs() const {
  absl::InlinedVector<Output, 2> outputs;
  for (const NodeData::Port& port : data_->ports) {
    if (!port.readers.empty()) outputs.push_back(output(port.port));
  }
  return outputs;
}

int Node::num_outputs() const {
  if (op_type().registered_index >= 0) return data_->num_outputs;
  return signature() != nullptr ? TotalCount(*this, signature()->outputs) : -1;
}

int Node::num_expected_inputs() const {
  return signature() != nullptr ? TotalCount(*this, signature()->inputs) : -1;
}

DataType Node::output_type(int port) const {
  if (port == 0 && op_type().registered_index >= 0) return data_->first_output_type;
  return signature() != nullptr ? TypeAt(*this, signature()->outputs, port) : DataType::kInvalid;
}

DataType Node::expected_input_type(int index) const {
  return signature() != nullptr ? TypeAt(*this, signature()->inputs, index) : DataType::kInvalid;
}

absl::Span<const Input> Output::readers() const {
  const auto& ports = node.data_->ports;
  const auto* found = std::partition_point(ports.begin(), ports.end(),
                                           [&](const NodeData::Port& p) { return p.port < port; });
  if (found == ports.end() || found->port != port) return {};
  return found->readers;
}

std::string Output::name() const {
  if (port >= kFirstSpelledPort) return Spelling();
  return absl::StrCat(node.name(), ":", port);
}

std::string Output::Spelling() const {
  if (port >= kFirstSpelledPort) {
    const absl::string_view spelled = node.graph().SpelledPort(port);
    return absl::StrCat(node.name(), spelled.empty() ? "" : ":", spelled);
  }
  if (node.graph().is_function() && node.role() != Role::kArgument && node.signature() != nullptr) {
    int index = port;
    if (const ArgSignature* arg = Locate(node, node.signature()->outputs, index)) {
      return absl::StrCat(node.name(), ":", arg->name, ":", index);
    }
  }
  return port == 0 ? std::string(node.name()) : name();
}

}  // namespace grapnel
