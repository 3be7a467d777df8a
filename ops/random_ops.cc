// Random numbers.

#include <cstdint>

#include <initializer_list>

#include "ops/families.h"
#include "ops/layout/rules.h"
#include "ops/shape_context.h"
#include "ops/shape_patterns.h"

namespace grapnel {
namespace {

// A sample of the given shape for each element of the parameter.
void SamplesPerParameter(ShapeContext& context) {
  context.Set(0, Appended(context.ShapeFrom(0), context.shape(1)));
}

void MultinomialShape(ShapeContext& context) {
  context.Set(0, Shape{context.shape(0).dim(0), context.scalar(1).value_or(kUnknownDim)});
}

void CandidateSamplerShape(ShapeContext& context) {
  const Shape sampled{context.attr("num_sampled").i()};
  context.Set(0, sampled);
  context.Set(1, Shape{context.shape(0).dim(0), context.attr("num_true").i()});
  context.Set(2, sampled);
}

void KeyAndCounterShape(ShapeContext& context) {
  context.Set(0, Shape{1});
  context.Set(1, Shape{2});
  context.Set(2, Shape::Scalar());
}

void GeneratorStateShape(ShapeContext& context) { context.Set(0, Shape{3}); }

}  // namespace

void DefineRandomOps(OpTable& ops) {
  const auto random = [&ops](std::initializer_list<absl::string_view> names) {
    return ops.Define(names).Traits({Trait::kRandom});
  };
  random({"ParameterizedTruncatedNormal", "RandomUniformInt"}).Shape(OutputSpelledBy<0>);
  random({"RandomStandardNormal", "RandomUniform", "TruncatedNormal"})
      .Shape(OutputSpelledBy<0>)
      .Layout(layout::RandomFromShape);
  random({"StatelessParameterizedTruncatedNormal", "StatelessRandomBinomial",
          "StatelessRandomGammaV2", "StatelessRandomGammaV3", "StatelessRandomNormal",
          "StatelessRandomNormalV2", "StatelessRandomPoisson", "StatelessRandomUniform",
          "StatelessRandomUniformFullInt", "StatelessRandomUniformFullIntV2",
          "StatelessRandomUniformInt", "StatelessRandomUniformIntV2", "StatelessRandomUniformV2",
          "StatelessTruncatedNormal", "StatelessTruncatedNormalV2"})
      .Shape(OutputSpelledBy<0>);
  random({"RandomGamma", "RandomPoisson", "RandomPoissonV2"}).Shape(SamplesPerParameter);
  random({"Multinomial", "StatelessMultinomial"}).Shape(MultinomialShape);
  random({"RandomShuffle", "StatelessShuffle"}).Shape(SameAsInput);
  random({"RandomCrop"}).Shape(OutputsOfRank<3>);
  random({"AllCandidateSampler", "FixedUnigramCandidateSampler", "LearnedUnigramCandidateSampler",
          "LogUniformCandidateSampler", "ThreadUnsafeUnigramCandidateSampler",
          "UniformCandidateSampler"})
      .Shape(CandidateSamplerShape);
  ops.Define({"ComputeAccidentalHits"}).Shape(OutputsOfRank<1, 1, 1>);
  ops.Define({"StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg"})
      .Shape(KeyAndCounterShape);
  ops.Define({"StatelessRandomGetAlg"}).Traits({Trait::kReadsState}).Shape(ScalarOutputs);

  // These advance a generator that others share, so a draw matters even if nothing reads it.
  ops.Define({"StatefulStandardNormal"}).Shape(OutputSpelledBy<1>);
  ops.Define({"StatefulRandomBinomial", "StatefulStandardNormalV2", "StatefulTruncatedNormal",
              "StatefulUniform", "StatefulUniformFullInt", "StatefulUniformInt"})
      .Shape(OutputSpelledBy<2>);
  ops.Define({"RngReadAndSkip"}).Shape(GeneratorStateShape);
}

}  // namespace grapnel
