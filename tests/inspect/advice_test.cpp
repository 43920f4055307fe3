#include <penstock/inspect/detail/advice.hpp>
#include <penstock/inspect/detail/planner.hpp>

#include "inspect/support.hpp"

namespace penstock::advice_test {
namespace {

using namespace detail::survey;
using inspect::Layout;
using inspect::Rate;
using testing::HasSubstr;
using Gaps = std::set<std::size_t>;

/// Gap `i` is the one before stage `i`.
Costs line_of(const std::vector<double>& stages, double boundary, std::size_t cores) {
  Costs costs{stages, {}, boundary, cores};
  for (std::size_t i = 1; i < stages.size(); ++i) costs.links.push_back({i - 1, i, i});
  return costs;
}

TEST(Planner, BalancesTheWorkAmongTheCores) {
  EXPECT_EQ(promising_cuts(line_of({10, 30, 60, 100}, 1, 2), 1).at(0), Gaps{3});
  EXPECT_EQ(promising_cuts(line_of({50, 50, 100, 70, 30}, 1, 3), 1).at(0), (Gaps{2, 3}));
  EXPECT_EQ(promising_cuts(line_of({50, 100, 50}, 1, 2), 1).at(0), (Gaps{1, 2}));
  EXPECT_EQ(promising_cuts(line_of(std::vector<double>(32, 10), 1, 2), 1).at(0), Gaps{16});
}

TEST(Planner, CountsTheBoundaryAndKeepsToWhatCanBeCut) {
  Costs costs = line_of({2, 0, 2}, 5, 2);
  EXPECT_DOUBLE_EQ(predict(costs, {}), 4);
  EXPECT_DOUBLE_EQ(predict(costs, {1}), 7);
  costs.links[1].elements = 0.1;
  EXPECT_EQ(promising_cuts(costs, 1).at(0), Gaps{2});
  costs.links[1].cuttable = false;
  EXPECT_EQ(promising_cuts(costs, 3), std::vector{Gaps{1}});
}

TEST(Verdict, CallsADifferenceWithinTheNoiseATie) {
  const auto verdicts = [](const std::vector<double>& a, const std::vector<double>& b) {
    inspect::Findings findings;
    findings.layouts = {{"a", Rate::of(a)}, {"b", Rate::of(b)}, {"advised", Rate::of(b)}};
    return findings.verdict(findings.layouts[0]) + ", " + findings.verdict(findings.layouts[1]);
  };
  EXPECT_EQ(verdicts({99, 100, 101}, {119, 120, 121}), "1.20x slower, fastest");
  EXPECT_EQ(verdicts({90, 100, 110}, {110, 120, 130}), "tie, tie");
  EXPECT_EQ(verdicts({100}, {102}), "tie, tie");
  EXPECT_EQ(verdicts({99, 100, 101}, {5, 120, 121}), "1.20x slower, fastest");
}

Layout layout_of(double rate, std::size_t actors, Duration busy = 0s, Duration waiting = 0s) {
  Layout layout{"", Rate::of({rate})};
  layout.readings.diagram.islands = actors;
  layout.readings.stages = {{"parse", 1000, 1000, 10ms}, {"score", 1000, 1000, busy, waiting}};
  layout.readings.elapsed = 100ms;
  return layout;
}

TEST(Advice, SaysWhatToWriteAndWhere) {
  const Layout fused = layout_of(100, 1, 50ms);
  const Layout cut = layout_of(180, 2);
  EXPECT_EQ(advise(Choice::fused, {}, fused, fused, fused), "Leave it fused: no cut made it faster.");
  EXPECT_THAT(advise(Choice::fused, {}, fused, cut, fused), HasSubstr("Remove async()"));
  EXPECT_THAT(advise(Choice::as_written, {}, fused, cut, cut),
              HasSubstr("as it is written: it is 1.80 times"));
  EXPECT_EQ(advise(Choice::new_cuts, {"parse", "score"}, fused, fused, cut),
            "Write `| flow::boundary()` after parse and after score: that is 1.80 times as fast as fused.");
}

TEST(Advice, PointsToMapParallelOnlyWhereOneStageComputesMost) {
  const Layout lopsided = layout_of(100, 1, 90ms);
  EXPECT_THAT(advise(Choice::fused, {}, lopsided, lopsided, lopsided),
              HasSubstr("Cuts cannot help, as score takes 90% of the time: if its elements are independent, "
                        "use flow::map_parallel"));
  EXPECT_THAT(advise(Choice::fused, {}, lopsided, lopsided, lopsided, {"score", 2}),
              testing::EndsWith("and flow::map_parallel gained nothing there."));
  EXPECT_EQ(advise(Choice::parallel, {}, lopsided, lopsided, layout_of(190, 1), {"score", 2}),
            "Write `flow::map_parallel(2, ...)` in place of score: that is 1.90 times as fast as fused.");
  const Layout throttled = layout_of(100, 1, 1ms, 89ms);
  EXPECT_THAT(advise(Choice::fused, {}, throttled, throttled, throttled),
              testing::EndsWith("score sets the pace by waiting, 90% of the time."));
}

}  // namespace
}  // namespace penstock::advice_test
