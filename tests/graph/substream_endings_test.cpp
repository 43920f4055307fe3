#include <penstock/flow/concat.hpp>
#include <penstock/flow/recover.hpp>
#include <penstock/flow/take_within.hpp>
#include <penstock/flow/throttle.hpp>
#include <penstock/flow/timeout.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/group_by.hpp>
#include <penstock/graph/split.hpp>
#include <penstock/hot/share.hpp>
#include <penstock/source/unfold_resource.hpp>
#include <support/stream_test.hpp>

#include <atomic>
#include <thread>

namespace penstock::substream_endings_test {
namespace {

using Step = Flow<int, int>;

struct SubstreamEndings : StreamTest {
  static Ints sorted(Ints all) { return std::ranges::sort(all), all; }
  static auto groups(Count most) {
    return flow::group_by(most, [](int x) { return x % 3; }, {.reopen = true});
  }
};

TEST_F(SubstreamEndings, AnElementOnItsWayToAGroupThatEndsStartsTheNext) {
  const Step until_idle = flow::idle_timeout(3s) | flow::on_error_complete<StreamTimeout>();
  for (const Step& each :
       {until_idle, Step{flow::take(2)}, Step{flow::take(2).async()}, Step{until_idle.async()}}) {
    for (const Step& after : {Step{flow::throttle(1, 2s)}, throw_on(-1)}) {
      EXPECT_EQ(sorted(collect(range(0, 300) | groups(3) | flow::merge_substreams(each) | after)),
                collect(range(0, 300)));
      EXPECT_EQ(
          collect(range(0, 300) | groups(3) | flow::boundary() | flow::merge_substreams(each) | after).size(),
          300U);
    }
  }
}

TEST(AGroupThatTimesOutWhileUpstreamBlocks, LosesNoElement) {
  const Step until_idle = flow::idle_timeout(2ms) | flow::on_error_complete<StreamTimeout>();
  const auto now_and_then_slow = flow::map([](int x) {
    if (x % 10 == 0) std::this_thread::sleep_for(x * 50us);
    return x;
  });
  Runtime rt;
  for (const Step& each : {until_idle, Step{until_idle.async()}, Step{flow::take_within(2ms)},
                           Step{flow::take_within(1ns)}, Step{flow::take_within(1ns).async()}}) {
    const auto groups = source::iota(0, 150) | now_and_then_slow | SubstreamEndings::groups(3);
    EXPECT_EQ((groups | flow::merge_substreams(each) | sink::count()).run(rt).get(), 150U);
  }
}

TEST_F(SubstreamEndings, GroupsThatTakeNothingStillMakeProgress) {
  EXPECT_EQ(collect(range(0, 300) | groups(3) | flow::merge_substreams(flow::take(0))), Ints{});
  EXPECT_EQ(collect(range(0, 300) | groups(3) | flow::merge_substreams(flow::take(0).async())), Ints{});
}

TEST_F(SubstreamEndings, AnEndedGroupIsForgottenAtOnce) {
  auto key = std::make_shared<int>();
  SourceProbe<int> in;
  auto out = probe(in.source() | flow::group_by(9, [&](int /*x*/) { return key; }, {.reopen = true}) |
                   flow::merge_substreams(flow::take(2)));
  in.send(1);
  out.request(9).expect(1);
  EXPECT_EQ(key.use_count(), 2);
  in.send(2);
  out.expect(2).expect_nothing().cancel();
  EXPECT_EQ(key.use_count(), 1);
}

TEST_F(SubstreamEndings, OneThatWaitsAtABoundaryForItsTurnDoesNotTimeOut) {
  const auto parts = range(0, 40) | flow::split_after([](int /*x*/) { return true; });
  const auto slowly = flow::concat_substreams() | flow::throttle(1, 4s);
  EXPECT_EQ(collect(parts | flow::boundary() | slowly).size(), 40U);
  EXPECT_EQ(collect(parts | flow::boundary() | slowly | flow::take(3)), (Ints{0, 1, 2}));
}

TEST(InnerSources, InARowEachReleaseTheirResourceBeforeTheNextOpens) {
  std::atomic<bool> busy = false;
  const Source<int> device =
      source::unfold_resource([&] { return busy.exchange(true) ? throw Error{"busy"} : 0; },
                              [](int& n) { return std::optional{n++}; },
                              [&](int& /*n*/) { std::this_thread::sleep_for(5ms), busy = false; });
  Runtime rt;
  int number = 0;
  for (const Source<int>& placed : {device, Source<int>{device.async()}, Source<int>{share(device)}}) {
    Source<int> two = placed | flow::take(2);
    const auto again = [two](const auto& /*any*/) { return two; };
    for (const Source<int>& twice :
         {Source<int>{range(0, 2) | flow::flat_map_concat(again)}, Source<int>{repeat(two, 2)},
          Source<int>{two | flow::concat_lazy(two)}, Source<int>{(two | flow::concat_lazy(two)).drop_value()},
          Source<int>{placed | throw_on(2) | flow::recover_with(again)}}) {
      const auto count = (twice | sink::count()).run(rt);
      EXPECT_TRUE(!count.error() && count.get() == 4) << "case " << number;
      ++number;
    }
    const auto tagged = [placed](auto n) { return placed | flow::map([n](int /*x*/) { return n; }); };
    EXPECT_NO_THROW((source::tick(2ms) | flow::switch_map(tagged) |
                     flow::filter([](auto n) { return n > 3; }) | sink::first())
                        .run(rt)
                        .get());
  }
}

}  // namespace
}  // namespace penstock::substream_endings_test
