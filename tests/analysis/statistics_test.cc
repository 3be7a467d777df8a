#include "analysis/statistics.h"

#include <cmath>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/parse_graph.h"

namespace grapnel {
namespace {

TEST(StatisticsTest, OneElementIsBothTheMinimumAndTheMaximum) {
  const Statistics figures = StatisticsOf(ParseTensor("int32[](7)")).value();
  EXPECT_EQ(figures.min, 7);
  EXPECT_EQ(figures.max, 7);
  EXPECT_EQ(figures.variance, 0);
}

TEST(StatisticsTest, WeighsARepeatedElementWithoutExpandingIt) {
  const Statistics figures = StatisticsOf(ParseTensor("float[1000000, 1000000](-3, 0, 2)")).value();
  EXPECT_EQ(figures.negative, 1);
  EXPECT_EQ(figures.zero, 1);
  EXPECT_EQ(figures.positive, 999999999998);
  EXPECT_NEAR(figures.mean, 2 - 7e-12, 1e-15);
  EXPECT_NEAR(figures.variance, 29e-12, 1e-18);
  EXPECT_EQ(StatisticsOf(Tensor::FromInts(DataType::kFloat, {5}, {}))->zero, 5);
}

TEST(StatisticsTest, SomeTensorsHaveNoNumbers) {
  EXPECT_FALSE(StatisticsOf(ParseTensor("string[](a)")));
  EXPECT_FALSE(StatisticsOf(Tensor::WithoutValues(DataType::kResource, {})));
  const Statistics empty = StatisticsOf(Tensor::FromInts(DataType::kFloat, {0, 3}, {})).value();
  EXPECT_EQ(empty.count, 0);
  EXPECT_TRUE(std::isnan(empty.mean));
}

TEST(StatisticsTest, ListsEachRecordingOfADump) {
  const Tensor figures = ParseTensor("double[14](1, 3, 1, 0, 0, 0, 2, 0, 4, 6, 5, 1, 1, 0)");
  const std::vector<NamedStatistics> all = DumpStatistics({
      {"", "twice:0", "DebugIdentity", ParseTensor("float[](1)")},
      {"", "twice:0", "DebugNumericSummary", figures},
      {"", "twice:0", "DebugIdentity", ParseTensor("float[](2)")},
      {"", "summed:1", "DebugNumericSummary", figures},
      {"", "unset:0", "DebugIdentity", std::nullopt},
  });
  ASSERT_EQ(all.size(), 4);
  EXPECT_EQ(all[0].tensor, "summed:1");
  EXPECT_EQ(all[0].figures->nan, 1);
  EXPECT_EQ(all[0].figures->mean, 5);
  EXPECT_EQ(all[1].figures->max, 1);
  EXPECT_EQ(all[2].tensor, "twice:0#2");
  EXPECT_EQ(all[2].figures->max, 2);
  EXPECT_FALSE(all[3].figures);
}

}  // namespace
}  // namespace grapnel
