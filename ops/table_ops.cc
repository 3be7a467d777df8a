// Lookup tables. A handle holds the shapes of one key and of one value.

#include "ops/families.h"
#include "ops/shape_context.h"
#include "ops/shape_patterns.h"

namespace grapnel {
namespace {

void SetTable(ShapeContext& context, const Shape& key) {
  const AttrValue& value = context.attr("value_shape");
  // The old handles are pairs of strings.
  context.Set(0, HandleTo({key, value.has_value() ? value.shape() : Shape::Scalar()},
                          IsRef(context.node().output_type(0)) ? Shape{2} : Shape::Scalar()));
}

void TableShape(ShapeContext& context) { SetTable(context, Shape::Scalar()); }

// Input 0 is the key that marks an empty bucket.
void DenseTableShape(ShapeContext& context) { SetTable(context, context.shape(0)); }

void FindShape(ShapeContext& context) {
  const Facts& table = context.input(0);
  context.Set(
      0, Appended(DropLastAxes(context.shape(1), HeldShape(table, 0).rank()), HeldShape(table, 1)));
}

}  // namespace

void DefineTableOps(OpTable& ops) {
  ops.Define({"AnonymousHashTable", "AnonymousMutableHashTable",
              "AnonymousMutableHashTableOfTensors", "HashTable", "HashTableV2", "MutableHashTable",
              "MutableHashTableOfTensors", "MutableHashTableOfTensorsV2", "MutableHashTableV2"})
      .Shape(TableShape);
  ops.Define({"AnonymousMutableDenseHashTable", "MutableDenseHashTable", "MutableDenseHashTableV2"})
      .Shape(DenseTableShape);
  ops.Define({"LookupTableFind", "LookupTableFindV2"})
      .Traits({Trait::kReadsState})
      .Shape(FindShape);
  ops.Define({"LookupTableSize", "LookupTableSizeV2"})
      .Traits({Trait::kReadsState})
      .Shape(ScalarOutputs);
  ops.Define({"LookupTableExport", "LookupTableExportV2"}).Traits({Trait::kReadsState});
}

}  // namespace grapnel
