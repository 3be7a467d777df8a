// Whatever damage the verifier lets through, the passes must cope with.

#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>

#include "analysis/verifier.h"
#include "formats/model_file.h"
#include "optimizers/pipeline.h"

namespace grapnel {
namespace {

class Vandal {
 public:
  explicit Vandal(int seed) : random_(seed) {}

  void Damage(Model& model) {
    Graph& graph = *Pick(model.graphs());
    std::vector<Node> nodes = graph.nodes();
    std::erase_if(nodes, [](Node node) { return node.op_type().registered_index < 0; });
    if (nodes.empty()) return;
    const Node node = Pick(nodes);
    std::vector<Output> inputs(node.inputs().begin(), node.inputs().end());
    switch (random_() % 6) {
      case 0:
        return graph.AddControl(Pick(nodes), node);
      case 1:
        inputs.resize(random_() % 4, Pick(nodes).output());
        return graph.SetInputs(node, inputs);
      case 2:
        if (!inputs.empty()) inputs[random_() % inputs.size()] = Pick(nodes).output(random_() % 2);
        return graph.SetInputs(node, inputs);
      case 3:
        return graph.SetOp(node, Pick(nodes).op(), node.attrs());
      default:
        for (const Attr& attr : AttrMap(node.attrs())) {
          graph.SetAttr(node, attr.name, Odd(attr.value, model));
        }
    }
  }

 private:
  template <typename T>
  T Pick(const std::vector<T>& items) {
    return items[random_() % items.size()];
  }

  int64_t OddNumber() {
    return Pick<int64_t>({0, 1, -1, 3, -7, int64_t{1} << 31, std::numeric_limits<int64_t>::min()});
  }
  Dims OddDims() { return Dims(random_() % 3, Pick<int64_t>({0, 1, 2, int64_t{1} << 30})); }

  AttrValue Odd(const AttrValue& value, const Model& model) {
    switch (value.kind()) {
      case AttrValue::Kind::kInt:
        return OddNumber();
      case AttrValue::Kind::kBool:
        return !value.b();
      case AttrValue::Kind::kShape:
        return Shape(OddDims());
      case AttrValue::Kind::kFunction:
        return FunctionRef{Pick(model.functions())->name()};
      case AttrValue::Kind::kTensor:
        if (SizeOf(value.tensor().type()) == 0) return value;
        return Tensor::FromInts(value.tensor().type(), OddDims(), {});
      default:
        if (value.list().ints.empty()) return value;
        return AttrValue::Ints(std::vector<int64_t>(3 + random_() % 2, OddNumber()));
    }
  }

  std::mt19937 random_;
};

class DamagedGraphsTest : public testing::TestWithParam<const char*> {};

TEST_P(DamagedGraphsTest, AreRefusedOrOptimizedWithNoPassUndone) {
  constexpr int kSeeds = 30;
  int refused = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    const absl::StatusOr<ModelFile> file = ReadModel(absl::StrCat("testdata/", GetParam()));
    ASSERT_TRUE(file.ok()) << file.status();
    Model& model = *file->model;
    Vandal(seed).Damage(model);
    const absl::StatusOr<OptimizeResult> result =
        Optimize(model, {}, {.layout = LayoutChoice::kChannelsFirst, .repair = seed % 2 == 0});
    ASSERT_TRUE(result.ok()) << result.status();
    refused += result->refused ? 1 : 0;
    if (result->refused) continue;
    EXPECT_TRUE(result->converged);
    for (const PassResult& pass : result->passes) EXPECT_EQ(pass.failure, "") << pass.name;
    EXPECT_TRUE(FindStructuralErrors(model.main()).empty());
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, kSeeds);
}

INSTANTIATE_TEST_SUITE_P(, DamagedGraphsTest,
                         testing::Values("control_flow/nested_loops/graph.pb",
                                         "control_flow/summary_in_nested_cond/graph.pb",
                                         "functions/while_if/graph.pb",
                                         "pitfalls/layout_strided_slice_masks/graph.pb"));

}  // namespace
}  // namespace grapnel
