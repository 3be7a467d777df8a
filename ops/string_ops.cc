// Strings.

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ops/dims.h"
#include "ops/families.h"
#include "ops/shape_context.h"
#include "ops/shape_patterns.h"

namespace grapnel {
namespace {

// Every input is a scalar or has the shape of the result.
void JoinShape(ShapeContext& context) {
  bool all_scalars = true;
  for (int i = 0; i < context.num_inputs(); ++i) {
    if (context.shape(i).rank() > 0) return context.Set(0, context.shape(i));
    all_scalars = all_scalars && context.shape(i).has_rank();
  }
  if (all_scalars) ScalarOutputs(context);
}

void SubstrShape(ShapeContext& context) {
  context.Set(0, Broadcast(context.shape(0), context.shape(1)));
}

void UnicodeDecodeShape(ShapeContext& context) {
  context.Set(0, Shape{SumOfDims(context.shape(0).num_elements().value_or(kUnknownDim), 1)});
  for (const int port : {1, 2}) context.Set(port, Shape{kUnknownDim});
}

void UnicodeEncodeShape(ShapeContext& context) {
  const int64_t splits = context.shape(1).dim(0);
  context.Set(0, Shape{splits > 0 ? splits - 1 : kUnknownDim});
}

void NGramsShape(ShapeContext& context) {
  context.Set(0, Shape{kUnknownDim});
  context.Set(1, AssumeRank(context.shape(1), 1));
}

}  // namespace

void DefineStringOps(OpTable& ops) {
  ops.Define({"AsString"}).Shape(SameAsInput).Traits({Trait::kSeesZeroSign});
  ops.Define({"Fingerprint"}).Shape(OutputsOfRank<2>).Traits({Trait::kSeesZeroSign});
  ops.Define({"DecodeBase64", "EncodeBase64", "RegexFullMatch", "RegexReplace",
              "StaticRegexFullMatch", "StaticRegexReplace", "StringLength", "StringLower",
              "StringStrip", "StringToHashBucket", "StringToHashBucketFast",
              "StringToHashBucketStrong", "StringToNumber", "StringUpper", "UnicodeScript",
              "UnicodeTranscode"})
      .Shape(SameAsInput);
  ops.Define({"StringFormat"}).Shape(ScalarOutputs).Traits({Trait::kSeesZeroSign});
  ops.Define({"StringJoin"}).Shape(JoinShape);
  ops.Define({"ReduceJoin"}).Shape(ReductionShape);
  ops.Define({"Substr"}).Shape(SubstrShape);
  ops.Define({"StringNGrams"}).Shape(NGramsShape);
  ops.Define({"UnicodeDecode", "UnicodeDecodeWithOffsets"}).Shape(UnicodeDecodeShape);
  ops.Define({"UnicodeEncode"}).Shape(UnicodeEncodeShape);
}

}  // namespace grapnel
