// Queues and the readers that feed on them. The forms without V2 are not marked as stateful.

#include <cstdint>
#include <vector>

#include <initializer_list>

#include "ops/families.h"
#include "ops/shape_context.h"
#include "ops/shape_patterns.h"

namespace grapnel {
namespace {

// The old handles are pairs of strings.
Shape HandleShape(ShapeContext& context) {
  return IsRef(context.node().output_type(0)) ? Shape{2} : Shape::Scalar();
}

void QueueShape(ShapeContext& context) {
  context.Set(0, HandleTo(context.attr("shapes").list().shapes, HandleShape(context)));
}

void OpaqueHandleShape(ShapeContext& context) { context.Set(0, HandleShape(context)); }

void SetComponents(ShapeContext& context, const Shape& batch) {
  for (int port = 0; port < context.num_outputs(); ++port) {
    context.Set(port, Appended(batch, HeldShape(context.input(0), port)));
  }
}

void DequeueShape(ShapeContext& context) { SetComponents(context, Shape::Scalar()); }

void DequeueManyShape(ShapeContext& context) {
  SetComponents(context, {context.scalar(1).value_or(kUnknownDim)});
}

void DequeueUpToShape(ShapeContext& context) { SetComponents(context, {kUnknownDim}); }

}  // namespace

void DefineQueueOps(OpTable& ops) {
  const auto effect = [&ops](std::initializer_list<absl::string_view> names) {
    return ops.Define(names).Traits({Trait::kHiddenEffects});
  };
  effect({"FIFOQueue", "FIFOQueueV2", "PaddingFIFOQueue", "PaddingFIFOQueueV2",
          "RandomShuffleQueue", "RandomShuffleQueueV2"})
      .Shape(QueueShape);
  // Its first component is the priority, which `shapes` leaves out.
  effect({"PriorityQueue", "PriorityQueueV2"}).Shape(OpaqueHandleShape);
  effect({"QueueClose", "QueueCloseV2", "QueueEnqueue", "QueueEnqueueMany", "QueueEnqueueManyV2",
          "QueueEnqueueV2"});
  effect({"QueueDequeue", "QueueDequeueV2"}).Shape(DequeueShape);
  effect({"QueueDequeueMany", "QueueDequeueManyV2"}).Shape(DequeueManyShape);
  effect({"QueueDequeueUpTo", "QueueDequeueUpToV2"}).Shape(DequeueUpToShape);
  effect({"QueueIsClosed", "QueueIsClosedV2", "QueueSize", "QueueSizeV2",
          "ReaderNumRecordsProduced", "ReaderNumRecordsProducedV2", "ReaderNumWorkUnitsCompleted",
          "ReaderNumWorkUnitsCompletedV2", "ReaderSerializeState", "ReaderSerializeStateV2"})
      .Traits({Trait::kReadsState})
      .Shape(ScalarOutputs);

  effect({"FixedLengthRecordReader", "FixedLengthRecordReaderV2", "IdentityReader",
          "IdentityReaderV2", "LMDBReader", "TFRecordReader", "TFRecordReaderV2", "TextLineReader",
          "TextLineReaderV2", "WholeFileReader", "WholeFileReaderV2"})
      .Shape(OpaqueHandleShape);
  effect({"ReaderRead", "ReaderReadV2"}).Shape(ScalarOutputs);
  effect({"ReaderReadUpTo", "ReaderReadUpToV2"}).Shape(OutputsOfRank<1, 1>);
  effect({"ReaderReset", "ReaderResetV2", "ReaderRestoreState", "ReaderRestoreStateV2"});
}

}  // namespace grapnel
