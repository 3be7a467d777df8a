// Stacks, TensorArrays and TensorLists. The analysis infers what is read from them.

#include <vector>

#include "ops/containers.h"
#include "ops/families.h"
#include "ops/shape_context.h"
#include "ops/shape_patterns.h"

namespace grapnel {
namespace {

using Kind = ContainerOp::Kind;
using Packing = ContainerOp::Packing;

struct Row {
  std::vector<absl::string_view> names;
  ContainerOp op;
};

std::vector<Row> StackRows() {
  return {
      {{"Stack", "StackV2"}, {.handle_output = 0, .resizes = true}},
      {{"StackPush", "StackPushV2"}, {.handle_input = 0, .written_input = 1, .echo_output = 0}},
      {{"StackPop", "StackPopV2"}, {.handle_input = 0, .read_output = 0}},
      {{"StackClose", "StackCloseV2"}, {.handle_input = 0}},
  };
}

std::vector<Row> TensorArrayRows() {
  return {
      {{"TensorArray", "TensorArrayV2", "TensorArrayV3"},
       {.handle_output = 0,
        .shape_attr = "element_shape",
        .size_input = 0,
        .flow_output = 1,
        .leaves_gaps = true}},
      {{"TensorArrayGrad", "TensorArrayGradV2", "TensorArrayGradV3"},
       {.handle_input = 0, .handle_output = 0, .flow_output = 1}},
      {{"TensorArrayWrite", "TensorArrayWriteV2", "TensorArrayWriteV3"},
       {.handle_input = 0, .written_input = 2, .flow_output = 0}},
      {{"TensorArrayScatter", "TensorArrayScatterV2", "TensorArrayScatterV3"},
       {.handle_input = 0,
        .written_input = 2,
        .packing = Packing::kStacked,
        .indices_input = 1,
        .flow_output = 0}},
      {{"TensorArrayUnpack"},
       {.handle_input = 0, .written_input = 1, .packing = Packing::kStacked, .flow_output = 0}},
      {{"TensorArraySplit", "TensorArraySplitV2", "TensorArraySplitV3"},
       {.handle_input = 0, .written_input = 1, .packing = Packing::kJoined, .flow_output = 0}},
      {{"TensorArrayRead", "TensorArrayReadV2", "TensorArrayReadV3"},
       {.handle_input = 0, .read_output = 0}},
      {{"TensorArrayGather", "TensorArrayGatherV2", "TensorArrayGatherV3"},
       {.handle_input = 0,
        .read_output = 0,
        .packing = Packing::kStacked,
        .shape_attr = "element_shape",
        .indices_input = 1}},
      {{"TensorArrayPack"},
       {.handle_input = 0,
        .read_output = 0,
        .packing = Packing::kStacked,
        .shape_attr = "element_shape"}},
      {{"TensorArrayConcat", "TensorArrayConcatV2", "TensorArrayConcatV3"},
       {.handle_input = 0,
        .read_output = 0,
        .packing = Packing::kJoined,
        .shape_attr = "element_shape_except0",
        .shape_attr_lacks_first_axis = true,
        .lengths_output = 1}},
      {{"TensorArraySize", "TensorArraySizeV2", "TensorArraySizeV3"},
       {.handle_input = 0, .size_output = 0}},
      {{"TensorArrayClose", "TensorArrayCloseV2", "TensorArrayCloseV3"}, {.handle_input = 0}},
  };
}

std::vector<Row> ListRows() {
  return {
      {{"EmptyTensorList"}, {.handle_output = 0, .shape_input = 0, .resizes = true}},
      {{"TensorListReserve"},
       {.handle_output = 0, .shape_input = 0, .size_input = 1, .leaves_gaps = true}},
      {{"TensorListFromTensor"},
       {.handle_output = 0, .written_input = 0, .packing = Packing::kStacked, .shape_input = 1}},
      {{"TensorListScatter", "TensorListScatterV2"},
       {.handle_output = 0,
        .written_input = 0,
        .packing = Packing::kStacked,
        .shape_input = 2,
        .indices_input = 1,
        .leaves_gaps = true,
        .resizes = true}},
      {{"TensorListSplit"},
       {.handle_output = 0,
        .written_input = 0,
        .packing = Packing::kJoined,
        .shape_input = 1,
        .resizes = true}},
      {{"TensorListPushBack"},
       {.handle_input = 0, .handle_output = 0, .written_input = 1, .resizes = true}},
      {{"TensorListSetItem"},
       {.handle_input = 0, .handle_output = 0, .written_input = 2, .leaves_gaps = true}},
      {{"TensorListScatterIntoExistingList"},
       {.handle_input = 0,
        .handle_output = 0,
        .written_input = 1,
        .packing = Packing::kStacked,
        .indices_input = 2,
        .leaves_gaps = true,
        .resizes = true}},
      {{"TensorListResize"},
       {.handle_input = 0, .handle_output = 0, .leaves_gaps = true, .resizes = true}},
      {{"TensorListConcatLists"},
       {.handle_input = 0, .second_handle_input = 1, .handle_output = 0, .resizes = true}},
      {{"TensorListPopBack"},
       {.handle_input = 0,
        .handle_output = 0,
        .read_output = 1,
        .shape_input = 1,
        .resizes = true}},
      {{"TensorListGetItem"}, {.handle_input = 0, .read_output = 0, .shape_input = 2}},
      {{"TensorListStack"},
       {.handle_input = 0, .read_output = 0, .packing = Packing::kStacked, .shape_input = 1}},
      {{"TensorListGather"},
       {.handle_input = 0,
        .read_output = 0,
        .packing = Packing::kStacked,
        .shape_input = 2,
        .indices_input = 1}},
      {{"TensorListConcat"},
       {.handle_input = 0,
        .read_output = 0,
        .packing = Packing::kJoined,
        .shape_attr = "element_shape",
        .lengths_output = 1}},
      {{"TensorListConcatV2"},
       {.handle_input = 0,
        .read_output = 0,
        .packing = Packing::kJoined,
        .shape_input = 1,
        .lengths_output = 1}},
      {{"TensorListLength"}, {.handle_input = 0, .size_output = 0}},
      {{"TensorListElementShape"}, {.handle_input = 0, .shape_output = 0}},
  };
}

struct Table {
  std::vector<Row> rows;
  std::vector<const ContainerOp*> by_op;  // By registered index.

  Table() : by_op(RegisteredOpCount()) {
    Append(Kind::kStack, StackRows());
    Append(Kind::kTensorArray, TensorArrayRows());
    Append(Kind::kList, ListRows());
    for (const Row& row : rows) {
      for (const absl::string_view name : row.names) {
        if (const int index = FindRegisteredOp(name); index >= 0) by_op[index] = &row.op;
      }
    }
  }

  void Append(Kind kind, const std::vector<Row>& more) {
    for (const Row& row : more) rows.emplace_back(row).op.kind = kind;
  }

  static const Table& Get() {
    static const Table table;
    return table;
  }
};

// What the op says by itself, which is all but the elements.
void ContainerOpShape(ShapeContext& context) {
  const ContainerOp& op = *ContainerOpOf(context.node());
  const auto set = [&context](int port, const Shape& shape) {
    if (port != ContainerOp::kNone) context.Set(port, shape);
  };
  // TensorFlow declares the resource handles as it does the pairs of strings that came before them.
  Shape handle{2};
  if (op.kind == Kind::kList) {
    handle = op.second_handle_input == ContainerOp::kNone ? Shape::Scalar() : context.shape(0);
  }
  set(op.handle_output, handle);
  set(op.flow_output, Shape::Scalar());
  set(op.size_output, Shape::Scalar());
  set(op.lengths_output, Shape::OfRank(1));
  if (op.echo_output != ContainerOp::kNone) set(op.echo_output, context.shape(op.written_input));
}

void GradWithShapeShape(ShapeContext& context) {
  context.Set(0, Shape{2});
  context.Set(1, Shape::Scalar());
}

}  // namespace

const ContainerOp* ContainerOpOf(Node node) {
  const int index = node.op_type().registered_index;
  const ContainerOp* op = index < 0 ? nullptr : Table::Get().by_op[index];
  return op != nullptr && node.num_inputs() == node.num_expected_inputs() ? op : nullptr;
}

bool CombinesLists(Node node) {
  return (node.op() == "AddN" || node.op() == "ZerosLike") &&
         node.output_type(0) == DataType::kVariant;
}

void DefineContainerOps(OpTable& ops) {
  for (const Row& row : Table::Get().rows) {
    for (const absl::string_view name : row.names) {
      OpTable::Entry entry = ops.Define({name});
      entry.Shape(ContainerOpShape);
      // A list is a value. The older forms of the others are not marked as stateful.
      if (row.op.kind == Kind::kList) continue;
      entry.Traits({Trait::kHiddenEffects});
      const bool only_reads =
          row.op.size_output != ContainerOp::kNone ||
          (row.op.kind == Kind::kTensorArray && row.op.read_output != ContainerOp::kNone);
      if (row.op.creates() || only_reads) entry.Traits({Trait::kReadsState});
    }
  }
  // Its elements have more axes than those of the array that it belongs to.
  ops.Define({"TensorArrayGradWithShape"}).Shape(GradWithShapeShape);
  ops.Define({"TensorListPushBackBatch"}).Shape(SameAsInput);
}

}  // namespace grapnel
