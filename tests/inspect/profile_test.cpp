#include <penstock/flow/throttle.hpp>
#include <penstock/graph/also_to.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/build.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/group_by.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/partition.hpp>
#include <penstock/graph/zip.hpp>

#include "inspect/support.hpp"

namespace penstock::profile_test {
namespace {

using namespace inspect_support;
using inspect::StageReading;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr inspect::ProfileOptions by_hand{.every = 24h};

std::vector<std::string> counts_of(const inspect::Readings& readings) {
  std::vector<std::string> rows;
  for (const auto& stage : readings.stages) {
    rows.push_back(without_lines(stage.name) + " " + std::to_string(stage.in) + ">" +
                   std::to_string(stage.out));
  }
  return rows;
}

/// After one sample, all of a stage's time is of one kind.
std::string states_of(const inspect::Readings& readings) {
  std::string letters;
  for (const StageReading& stage : readings.stages) {
    const Duration all = readings.elapsed;
    letters += stage.busy == all            ? 'B'
               : stage.waiting == all       ? 'W'
               : stage.starved == all       ? 's'
               : stage.backpressured == all ? 'p'
                                            : '-';
  }
  return letters;
}

class Profile : public StreamTest {};

TEST_F(Profile, CountsEachStageAndKeepsTheResult) {
  const auto odd = flow::filter([](int x) { return x % 2 == 1; });
  auto [profile, count] = inspect::profile(
      rt, source::iota(0, 100) | odd.async() | flow::boundary() | add_one("a") | sink::count());
  EXPECT_EQ(count.get(), 50U);
  EXPECT_THAT(counts_of(profile.read()),
              ElementsAre("source::iota 0>100", "async 100>100", "flow::filter 100>50",
                          "flow::boundary 50>50", "flow::map \"a\" 50>50", "sink::count 50>0"));
}

TEST_F(Profile, CountsWhatFollowsEachShapeOfGraph) {
  const auto expect_counted = [this](const auto& in) {
    auto [profile, count] = inspect::profile(rt, in.drop_value() | add_one("after") | sink::count());
    EXPECT_EQ(count.get(), 100U);
    EXPECT_THAT(counts_of(profile.read()), testing::Contains("flow::map \"after\" 100>100"));
  };
  const auto shards = flow::from_graph([](graph::Builder& /*g*/, const graph::Port<int>& in) {
    auto [even, odd] = graph::partition<2>(in, [](int x) { return x % 2; });
    return graph::merge(even | add_one("even").async(), odd);
  });
  const auto ints = source::iota(0, 100);
  expect_counted(ints | shards);
  expect_counted(ints | Flow<int, int>{shards} | flow::boundary());
  expect_counted(source::from_graph([=](graph::Builder& g) {
    auto [out, aside] = graph::broadcast<2>(g.add(ints));
    aside | sink::ignore();
    return out;
  }));
  expect_counted(ints | flow::also_to(sink::ignore()));
  expect_counted(ints | flow::zip_with(ints.async(), std::plus{}));
  expect_counted(ints | flow::group_by(2, [](int x) { return x % 2; }) | flow::merge_substreams());
}

TEST_F(Profile, ReadsStagesThatAreErasedTogetherAsOne) {
  auto [profile, sum] = inspect::profile(
      rt, summed(source::iota(0, 9) | flow::take(4) | flow::boundary() | flow::take(4) | add_one("a")));
  EXPECT_EQ(sum.get(), 10);
  EXPECT_THAT(counts_of(profile.read()),
              ElementsAre("source::iota | flow::take 0>4", "flow::boundary 4>4", "flow::take 4>4",
                          "flow::map \"a\" 4>4", "sink::fold 4>0"));
}

TEST_F(Profile, FindsAStageThatWaitsAndTheBoundaryThatFillsBeforeIt) {
  const Flow<int, int> slow = flow::throttle(1, 1h);
  auto [profile, sum] = inspect::profile(
      rt, summed(range(0, 100) | flow::boundary({.buffer = 8}) | slow | add_one("a")), by_hand);
  clock.advance(1s);
  profile.sample();
  const auto readings = profile.read();
  EXPECT_EQ(states_of(readings), "ppWss");
  EXPECT_EQ(readings.bottleneck(), &readings.stages[2]);
  ASSERT_EQ(readings.boundaries.size(), 1U);
  EXPECT_EQ(readings.boundaries[0].buffered, 8U);
  EXPECT_EQ(readings.boundaries[0].window, 8U);
  EXPECT_DOUBLE_EQ(readings.boundaries[0].fill, 1);
  EXPECT_EQ(readings.peak_buffered, 8U);
  EXPECT_THAT(printed(readings), HasSubstr("The bottleneck is flow::throttle at profile_test.cpp:"));
  EXPECT_EQ(sum.get(), 5050);
}

TEST(ProfileOnThreads, FindsTheStageThatIsBlockedInUserCode) {
  Gate gate;
  Runtime rt;
  auto [profile, sum] = inspect::profile(rt, summed(range(0, 4) | gate.stage() | add_one("a")), by_hand);
  gate.reached.wait();
  profile.sample();
  const auto readings = profile.read();
  gate.opened.count_down();
  EXPECT_EQ(sum.get(), 10);
  EXPECT_EQ(states_of(readings), "pBss");
  EXPECT_EQ(readings.timelines.at(0).at(0).node, 1U);
}

TEST(Exports, SayTheSameInEachFormat) {
  const inspect::Readings readings{.diagram = {{{"a", 0}, {"b", 1, true}}, {{0, 1}}, 2},
                                   .stages = {{"say \"\\\n", 0, 1234567890, 1500ms}, {"b", 7, 5}},
                                   .boundaries = {{1, 2, 16, 3, 0.25}},
                                   .timelines = {{{0, 1ms, 3ms}}, {}},
                                   .samples = 9,
                                   .elapsed = 2s};
  const std::string metrics = to_prometheus(readings);
  EXPECT_THAT(metrics, HasSubstr("# TYPE penstock_stage_elements_out_total counter\n"
                                 R"(penstock_stage_elements_out_total{node="0",stage="say \"\\ "} 1234567890)"
                                 "\n"));
  EXPECT_THAT(metrics, HasSubstr("penstock_boundary_fill_ratio{node=\"1\",stage=\"b\"} 0.25\n"));
  const std::string json = to_json(readings);
  EXPECT_THAT(json, HasSubstr(R"({"elapsed_seconds":2,"samples":9,"bottleneck":0,"stages":[)"));
  EXPECT_THAT(
      json,
      HasSubstr(
          R"("name":"say \"\\ ","actor":1,"elements_in":0,"elements_out":1234567890,"busy_seconds":1.5,)"));
  EXPECT_THAT(to_trace(readings),
              HasSubstr(R"({"pid":1,"tid":1,"ph":"X","name":"say \"\\ ","ts":1000,"dur":2000})"));
}

}  // namespace
}  // namespace penstock::profile_test
