// Datasets, iterators, files and checkpoints.

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ops/families.h"
#include "ops/shape_context.h"
#include "ops/shape_patterns.h"

namespace grapnel {
namespace {

// The kernels check what they yield against this attribute.
void DeclaredComponents(ShapeContext& context) {
  const std::vector<Shape>& shapes = context.attr("output_shapes").list().shapes;
  if (shapes.size() != context.num_outputs()) return;
  for (int port = 0; port < context.num_outputs(); ++port) context.Set(port, shapes[port]);
}

void DatasetShape(ShapeContext& context) {
  if (context.num_outputs() == 1 && context.node().output_type(0) == DataType::kVariant) {
    ScalarOutputs(context);
  }
}

// "MapDataset", "BatchDatasetV2".
bool IsNamedLikeDataset(absl::string_view name) {
  if (name.size() > 2 && name[name.size() - 2] == 'V') name.remove_suffix(2);
  return absl::EndsWith(name, "Dataset");
}

// "4 5 0,2:-" is the first two rows of a tensor of 4 by 5. An empty text is all of any tensor.
Shape SliceShape(absl::string_view text) {
  const std::vector<absl::string_view> words = absl::StrSplit(text, ' ');
  const std::vector<absl::string_view> ranges = absl::StrSplit(words.back(), ':');
  if (ranges.size() != words.size() - 1 || ranges.size() > kMaxRank) return {};
  Dims dims(ranges.size());
  for (int axis = 0; axis < ranges.size(); ++axis) {
    const std::pair<absl::string_view, absl::string_view> range = absl::StrSplit(ranges[axis], ',');
    if (!absl::SimpleAtoi(range.first == "-" ? words[axis] : range.second, &dims[axis])) return {};
  }
  return Shape(std::move(dims));
}

void RestoreShape(ShapeContext& context) {
  const std::optional<Tensor>& slices = context.input(2).value;
  if (!slices || slices->type() != DataType::kString || slices->size() != context.num_outputs()) {
    return;
  }
  for (int port = 0; port < context.num_outputs(); ++port) {
    context.Set(port, SliceShape(slices->StringAt(port)));
  }
}

}  // namespace

void DefineInputOps(OpTable& ops) {
  // Two equal datasets may still shuffle differently, or hold caches of their own.
  for (int index = 0; index < RegisteredOpCount(); ++index) {
    const absl::string_view name = RegisteredOpName(index);
    if (IsNamedLikeDataset(name) && name != "ReduceDataset") {
      ops.Define({name}).Traits({Trait::kHiddenEffects}).Shape(DatasetShape);
    }
  }
  ops.Define({"AnonymousIterator", "AnonymousIteratorV2", "AnonymousIteratorV3",
              "AnonymousMemoryCache", "AnonymousSeedGenerator", "DatasetCardinality",
              "DummyIterationCounter", "DummyMemoryCache", "DummySeedGenerator", "Iterator",
              "IteratorFromStringHandle", "IteratorFromStringHandleV2", "IteratorGetNextAsOptional",
              "IteratorToStringHandle", "IteratorV2", "OneShotIterator", "OptionalFromValue",
              "OptionalHasValue", "OptionalNone"})
      .Shape(ScalarOutputs);
  ops.Define({"DatasetToSingleElement", "IteratorGetNext", "IteratorGetNextSync",
              "MultiDeviceIteratorGetNextFromShard", "OptionalGetValue", "ReduceDataset"})
      .Shape(DeclaredComponents);

  ops.Define({"ReadFile"}).Traits({Trait::kHiddenEffects, Trait::kReadsState}).Shape(ScalarOutputs);
  ops.Define({"MatchingFiles"})
      .Traits({Trait::kHiddenEffects, Trait::kReadsState})
      .Shape(OutputsOfRank<1>);
  ops.Define({"ShardedFilename", "ShardedFilespec"}).Shape(ScalarOutputs);
  ops.Define({"RestoreSlice", "RestoreV2"}).Traits({Trait::kReadsState}).Shape(RestoreShape);
  ops.Define({"Restore"}).Traits({Trait::kReadsState});
  ops.Define({"Timestamp"}).Traits({Trait::kReadsState}).Shape(ScalarOutputs);
  // It runs Python, of which the graph says nothing.
  ops.Define({"PyFuncStateless"}).Traits({Trait::kHiddenEffects, Trait::kReadsState});
}

}  // namespace grapnel
