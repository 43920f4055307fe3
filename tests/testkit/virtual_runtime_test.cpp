#include <penstock/flow/throttle.hpp>
#include <penstock/flow/timeout.hpp>
#include <penstock/guard/guard.hpp>
#include <support/stream_test.hpp>

#include <latch>
#include <set>
#include <thread>

namespace penstock::virtual_runtime_test {
namespace {

using VirtualTime = StreamTest;

Source<int> ticks(Duration interval) {
  return source::tick(interval) | flow::map([](std::int64_t n) { return static_cast<int>(n); });
}

Runnable<Future<void>> calling(const Source<int>& source, std::function<void(int)> f) {
  return source | sink::for_each(std::move(f));
}

TEST_F(VirtualTime, StandsStillForProbesAndMovesExactlyAsTold) {
  auto out = probe(ticks(1h));
  out.request(9).expect_nothing();
  EXPECT_EQ(clock.elapsed(), 0s);
  clock.advance(1h - 1ns);
  out.expect_nothing();
  clock.advance(1ns);
  out.expect(0).expect_nothing();
  EXPECT_THROW(clock.advance(-1ns), std::invalid_argument);
}

TEST_F(VirtualTime, StopsAtEachAlarmOnItsWay) {
  std::vector<Duration> times;
  for (const auto interval : {2s, 3s}) {
    calling(ticks(interval), [&](int /*tick*/) { times.push_back(clock.elapsed()); }).run(rt);
  }
  clock.advance(5s);
  EXPECT_EQ(times, (std::vector<Duration>{2s, 3s, 4s}));
  EXPECT_EQ(clock.elapsed(), 5s);
}

TEST_F(VirtualTime, MovesAsFarAsAFutureNeeds) {
  EXPECT_EQ(collect(ticks(24h) | flow::take(365)).size(), 365U);
  EXPECT_EQ(clock.elapsed(), 365 * 24h);
}

TEST_F(VirtualTime, RunsStreamsOnTheTestsThreadAndOnlyWhenAsked) {
  std::set<std::thread::id> threads;
  calling(range(0, 9).async(), [&](int /*x*/) { threads.insert(std::this_thread::get_id()); }).run(rt);
  EXPECT_TRUE(threads.empty());
  rt.settle();
  EXPECT_EQ(threads, std::set{std::this_thread::get_id()});
}

int slow_task(int& calls) {
  std::this_thread::sleep_for(2ms);
  return ++calls;
}

TEST_F(VirtualTime, StandsStillWhileAGuardWorks) {
  const Guard<int> guard{rt, 0};
  EXPECT_EQ(collect(guard.task(slow_task) | flow::idle_timeout(1h)), Ints{1});
  EXPECT_EQ(clock.elapsed(), 0s);

  auto polled = probe(guard.poll(slow_task, {.every = 1s}));
  polled.request(9);
  clock.advance(3s);
  EXPECT_EQ(polled.received(), (Ints{2, 3, 4, 5}));
}

TEST_F(VirtualTime, MovesWhileATaskWaitsForAFutureOrForRoomToEmit) {
  CapturedLog log;
  const Guard<int> guard{rt, 0};
  const auto drowsy = [&](int& calls, Emitter<int>& out) {
    rt.sleep(1h).get();
    for (int i = 0; i < 5; ++i) out.emit(slow_task(calls));
  };
  EXPECT_EQ(collect(guard.task(drowsy, {.buffer = 1}) | flow::throttle(1, 1h)), (Ints{1, 2, 3, 4, 5}));
  EXPECT_EQ(clock.elapsed(), 5h);
  EXPECT_EQ(log.text(), "");
}

TEST_F(VirtualTime, GoesOnInTheEndWithoutATaskThatTheTestHolds) {
  CapturedLog log;
  std::latch release{1};
  const Guard<int> guard{rt, 0};
  const auto held = guard.submit([&](int& /*calls*/) { release.wait(); });
  auto out = probe(guard.task(slow_task) | flow::idle_timeout(1h));
  out.request(1).expect_nothing();
  EXPECT_EQ(log.text(), "");
  clock.advance(1h);
  out.expect_failure();
  EXPECT_TRUE(log.text().starts_with("the virtual clock goes on without a guard"));
  release.count_down();
  held.get();
}

TEST(VirtualShuffle, VariesTheOrderOfActorsAndRepeatsItForASeed) {
  const auto order = [](std::uint64_t seed) {
    Ints seen;
    testkit::VirtualRuntime rt{{.shuffle = seed}};
    for (int i = 0; i < 6; ++i) calling(ints({i}), [&](int x) { seen.push_back(x); }).run(rt);
    rt.settle();
    return seen;
  };
  EXPECT_EQ(order(0), (Ints{0, 1, 2, 3, 4, 5}));
  std::set<Ints> orders;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    EXPECT_EQ(order(seed), order(seed));
    orders.insert(order(seed));
  }
  EXPECT_GT(orders.size(), 5U);
}

}  // namespace
}  // namespace penstock::virtual_runtime_test
