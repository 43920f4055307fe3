#include <penstock/flow/aggregate_with_boundary.hpp>
#include <penstock/flow/concat.hpp>
#include <penstock/flow/coroutine.hpp>
#include <penstock/flow/default_if_empty.hpp>
#include <penstock/flow/fold_async.hpp>
#include <penstock/flow/intersperse.hpp>
#include <penstock/flow/reduce.hpp>
#include <penstock/flow/sliding.hpp>
#include <penstock/flow/take_last.hpp>
#include <penstock/flow/throttle.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/signalled.hpp>
#include <penstock/graph/zip.hpp>
#include <penstock/graph/zip_latest.hpp>
#include <penstock/hot/subject.hpp>
#include <penstock/hot/window_by_time.hpp>
#include <penstock/source/cycle.hpp>
#include <penstock/source/queue.hpp>
#include <support/stream_test.hpp>

#include <gmock/gmock.h>

namespace penstock::shutdown_test {
namespace {

using Step = Flow<int, int>;

struct Shutdown : StreamTest {
  /// How many of ten elements that a queue has accepted come through `way`, most of them after shutdown
  /// began.
  std::string delivered(const std::function<Source<int>(const Source<int>&)>& way) {
    testkit::VirtualRuntime own;
    std::optional<SourceQueue<int>> queue;
    const Source<int> accepted = source::queue<int>(100).map_materialized([&](const SourceQueue<int>& made) {
      queue = made;
      return NotUsed{};
    });
    const auto count = (way(accepted) | flow::throttle(20, 1s) | sink::count()).run(own);
    own.settle();
    for (int i = 0; i < 10; ++i) EXPECT_EQ(queue->try_offer(i), Offer::accepted);
    EXPECT_TRUE(own.shutdown(5s));
    return count.error() ? describe(count.error()) : std::to_string(count.get());
  }
  std::string delivered(const Step& step) {
    return delivered([&](const Source<int>& in) -> Source<int> { return in | step; });
  }

  const Source<int> ticks = source::tick(50ms) | flow::map([](auto /*n*/) { return -1; });
  const Source<int> silent = ticks | flow::filter([](int /*x*/) { return false; });
  const Subject<int> unused;
  static constexpr auto own_element = [](int x, int /*other*/) { return x; };
};

TEST_F(Shutdown, LetsASideInputOutlastTheMainOne) {
  const auto ungrouped = flow::map_concat(std::identity{});
  for (const Source<int>& side : {ticks, Source<int>{ticks.async()}}) {
    EXPECT_EQ(delivered(flow::zip_with(side, own_element)), "10");
    EXPECT_EQ(delivered(flow::with_latest_from(side, own_element)), "10");
    EXPECT_EQ(delivered(flow::grouped_until(side, 3) | ungrouped), "10");
  }
  EXPECT_EQ(delivered(flow::take_until(unused.source())), "10");
  EXPECT_EQ(delivered(flow::take_until(silent)), "10");
  EXPECT_EQ(delivered(flow::merge(silent, {.eager_complete = true})), "10");
}

TEST_F(Shutdown, LetsATickThatComesFirstOutlastAQueue) {
  EXPECT_EQ(delivered([&](const Source<int>& in) -> Source<int> {
              return ticks | flow::zip_with(in, own_element);
            }),
            "10");
  EXPECT_EQ(delivered([&](const Source<int>& in) -> Source<int> {
              return source::zip(ticks, in) | flow::map([](auto both) { return both.second; });
            }),
            "10");
}

TEST_F(Shutdown, LetsARangeGoOnNumberingAQueue) {
  EXPECT_EQ(delivered(flow::zip_with(range(0, 1'000'000), own_element)), "10");
}

TEST_F(Shutdown, FailsWhereItCannotSpareAnInput) {
  const auto behind_a_fan_out = [&](const Source<int>& in) -> Source<int> {
    return source::from_graph([=, this](graph::Builder& g) {
      return graph::zip_with(graph::broadcast<1>(g.add(ticks))[0], g.add(in), own_element);
    });
  };
  EXPECT_THAT(delivered(behind_a_fan_out), testing::HasSubstr("shut"));
}

TEST_F(Shutdown, StopsAnEndlessSourceWhereverItRuns) {
  const auto endless = [this](int /*x*/) { return silent; };
  const auto apart = [this](int /*x*/) { return silent.async(); };
  const auto bare = [](int x) { return source::repeat(x) | flow::filter([](int /*x*/) { return false; }); };
  for (const Step& step : {Step{flow::switch_map(endless)}, Step{flow::flat_map_concat(endless)},
                           Step{flow::flat_map_merge(4, endless)}, Step{flow::concat_map_eager(4, endless)},
                           Step{flow::flat_map_concat(apart)}, Step{flow::flat_map_concat(bare)},
                           Step{flow::flat_map_merge(
                               2, [=](int x) { return source::single(x) | flow::switch_map(endless); })}}) {
    EXPECT_EQ(delivered(step), "0");
  }
}

TEST_F(Shutdown, LetsAnInnerSourceThatHasAnEndReachIt) {
  EXPECT_EQ(delivered(flow::flat_map_concat([](int x) { return source::iota(x, x + 3); })), "30");
  EXPECT_EQ(delivered(flow::flat_map_concat([this](int /*x*/) { return ticks | flow::take(2); })), "20");
}

/// What a flow emits of 1 2 3, when the rest is lost.
struct Unfinished : testing::Test {
  static Ints emitted(const Step& step, bool by_failure) {
    testkit::VirtualRuntime rt;
    Ints seen;
    const Source<int> in = range(1, 9) | flow::throttle(1, 1s) | throw_on(by_failure ? 4 : -1);
    const auto done = (in | step | sink::for_each([&](int x) { seen.push_back(x); })).run(rt);
    rt.clock().advance(by_failure ? Duration{9s} : Duration{2500ms});
    rt.shutdown(5s);
    EXPECT_TRUE(by_failure ? holds<Boom>(done.error()) : holds<Aborted>(done.error()));
    return seen;
  }
  static void expect_only(const Ints& whole, const Step& step) {
    EXPECT_EQ(emitted(step, true), whole);
    EXPECT_EQ(emitted(step, false), whole);
    EXPECT_EQ(emitted(step.async(), false), whole);
  }
};

TEST_F(Unfinished, AnAggregateIsNotEmitted) {
  expect_only({}, flow::fold(0, std::plus{}));
  expect_only({}, flow::reduce(std::plus{}));
  expect_only({}, flow::fold_async(0, [](int sum, int x) { return ready_future(sum + x); }));
  expect_only({}, flow::take_last(1));
  expect_only({}, flow::filter([](int x) { return x > 8; }) | flow::default_if_empty(0));
  expect_only({}, flow::coroutine([](Upstream<int>& in) -> Generator<int> {
                int sum = 0;
                while (const auto x = co_await in.next()) sum += *x;
                co_yield sum;
              }));
}

TEST_F(Unfinished, AWindowIsNotEmitted) {
  const auto add = [](int& sum, int x) { return sum += x, x == 2; };
  expect_only({3}, flow::aggregate_with_boundary(0, add));
  expect_only({}, flow::sliding(5) | flow::map([](const Ints& window) { return window[0]; }));
  expect_only({3}, flow::window_by_time(Windows::tumbling(2s), 0, std::plus{}) |
                       flow::map([](const Window<int>& w) { return w.value; }));
}

}  // namespace
}  // namespace penstock::shutdown_test
