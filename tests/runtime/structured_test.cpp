#include <penstock/runtime/coroutine.hpp>
#include <penstock/runtime/scope.hpp>
#include <penstock/runtime/when.hpp>
#include <support/stream_test.hpp>

#include <gmock/gmock.h>

#include <atomic>
#include <latch>
#include <thread>

namespace penstock::structured_test {
namespace {

using Structured = StreamTest;

Future<int> after(Engine& rt, Duration time, int value) {
  co_await rt.sleep(time);
  if (value < 0) throw Boom{std::to_string(value)};
  co_return value;
}

Future<void> count_seconds(Engine& rt, std::shared_ptr<int> count) {
  for (;; ++*count) co_await rt.sleep(1s);
}

Future<std::unique_ptr<int>> sum_of_everything(Engine& rt) {
  auto sum = co_await rt.spawn_blocking([] { return std::make_unique<int>(1); });
  *sum += co_await after(rt, 1s, 10);
  const auto stream = (range(100, 101) | sink::first()).run(rt);
  *sum += co_await stream;
  for (int i = 0; i < 100'000; ++i) co_await ready_future(i);  // uses no stack
  co_await std::suspend_never{};
  co_return sum;
}

TEST_F(Structured, ACoroutineAwaitsJobsCoroutinesAndStreams) {
  EXPECT_EQ(*sum_of_everything(rt).get(), 111);
  EXPECT_THROW(after(rt, 1s, -1).get(), Boom);
  EXPECT_EQ(clock.elapsed(), 2s);
}

TEST_F(Structured, CancelAndShutdownUnwindACoroutineBeforeItsFutureIsReady) {
  const auto count = std::make_shared<int>(0);
  const auto cancelled = count_seconds(rt, count);
  long owners = 0;
  cancelled.on_ready([&](const Future<void>& /*ended*/) { owners = count.use_count(); });
  clock.advance(2500ms);
  cancelled.cancel();
  EXPECT_THROW(cancelled.get(), Cancelled);
  EXPECT_EQ(*count, 2);
  EXPECT_EQ(owners, 1);

  const auto aborted = count_seconds(rt, count);
  EXPECT_TRUE(rt.shutdown(10s));
  EXPECT_THROW(aborted.get(), Aborted);
  EXPECT_EQ(clock.elapsed(), 2500ms);
}

TEST_F(Structured, WhenAllGivesEveryValueInOrderAfterTheLongestWait) {
  auto [a, done, b] = when_all(after(rt, 3s, 1), rt.sleep(2s), ready_future(std::make_unique<int>(2))).get();
  EXPECT_EQ(a + *b, 3);
  EXPECT_EQ(done, Done{});
  EXPECT_EQ(when_all(std::vector{after(rt, 2s, 1), after(rt, 1s, 2)}).get(), (Ints{1, 2}));
  EXPECT_EQ(clock.elapsed(), 5s);
  EXPECT_TRUE(when_all(std::vector<Future<void>>{}).ready());
}

TEST_F(Structured, WhenAllOutlastsAFailureAndPassesACancelOn) {
  EXPECT_THROW(when_all(after(rt, 1s, -1), after(rt, 5s, 1)).get(), Boom);
  EXPECT_EQ(clock.elapsed(), 5s);
  const std::vector both{after(rt, 1s, 1), after(rt, 2s, 2)};
  const auto all = when_all(both);
  all.cancel();
  EXPECT_THROW(all.get(), Cancelled);
  EXPECT_THROW(both[1].get(), Cancelled);
}

TEST_F(Structured, WhenAnyNamesTheFirstToEndAndLeavesTheOthers) {
  const auto slow = after(rt, 2s, 1);
  const auto fast = after(rt, 1s, -1);
  EXPECT_EQ(when_any(slow, fast, rt.sleep(3s)).get(), 1U);
  EXPECT_THROW(fast.get(), Boom);
  EXPECT_EQ(slow.get(), 1);
  EXPECT_EQ(when_any(std::vector{slow, fast}).get(), 0U);
  EXPECT_THROW(when_any(std::vector<Future<int>>{}), std::invalid_argument);
}

TEST_F(Structured, AFutureThatLosesARaceKeepsNothingOfIt) {
  const Promise<void> never;
  std::weak_ptr<detail::Outcome> winner;
  {
    const auto soon = rt.sleep(1s);
    winner = soon.outcome();
    EXPECT_EQ(when_any(never.future(), soon).get(), 1U);
  }
  rt.settle();
  EXPECT_TRUE(winner.expired());
}

TEST_F(Structured, AScopeJoinsWhatItsMembersStartAndStartsNothingOnceCancelled) {
  Scope scope{rt};
  scope.run(source::tick(1s) | flow::take(1) | sink::for_each([&](auto) { scope.adopt(after(rt, 1s, 1)); }));
  scope.join();
  EXPECT_EQ(clock.elapsed(), 2s);

  scope.cancel();
  EXPECT_THROW(scope.run(range(0, 1) | sink::for_each([](int) { ADD_FAILURE(); })).get(), Cancelled);
  EXPECT_THROW(scope.spawn_blocking([] { ADD_FAILURE(); }).get(), Cancelled);
}

TEST(Scope, CancelsAndJoinsOnlyItsOwnWhenItGoes) {
  Runtime rt{{.threads = 2}};
  const auto outside = (source::never<int>() | sink::ignore()).run(rt);
  for (int round = 0; round < 50; ++round) {
    const auto token = std::make_shared<int>();
    std::vector<Future<void>> members;
    {
      Scope scope{rt};
      const Source<int> endless = source::iota(0, INT_MAX) | flow::map([token](int x) { return x; });
      members.push_back(scope.run(endless | flow::boundary() | sink::ignore()));
      scope.run(endless.to(sink::ignore()));  // its future is not kept
      members.push_back(scope.adopt(count_seconds(rt, token)));
      members.push_back(scope.spawn_blocking([token](const std::stop_token& stop) {
        while (!stop.stop_requested()) std::this_thread::yield();
        throw Cancelled{};
      }));
    }
    for (const auto& member : members) EXPECT_TRUE(member.ready() && holds<Cancelled>(member.error()));
    EXPECT_EQ(token.use_count(), 1);
  }
  EXPECT_FALSE(outside.ready());
  outside.cancel();
  rt.wait();
}

TEST(Scope, WaitsInsideAStageToo) {
  Runtime rt{{.threads = 2}};
  const auto token = std::make_shared<int>();
  const auto work_in_a_scope = [&](int /*round*/) {
    {
      Scope scope{rt};
      scope.run(source::never<int>() | sink::for_each([token](int /*x*/) {}));
    }
    EXPECT_EQ(token.use_count(), 1);
  };
  (range(0, 20) | sink::for_each(work_in_a_scope)).run(rt).get();
}

Future<void> scoped_after_a_sleep(Engine& rt) {
  co_await rt.sleep(1s);
  EXPECT_TRUE(detail::in_a_stage());
  Scope scope{rt};
  scope.adopt(rt.sleep(1h));
  scope.cancel();
  co_await scope.done();
}

TEST_F(Structured, ACoroutineMayMakeAScopeThoughItGoesOnInsideAStage) {
  scoped_after_a_sleep(rt).get();
  EXPECT_EQ(clock.elapsed(), 1s);
}

TEST_F(Structured, AScopeThatCannotWaitSaysSo) {
  CapturedLog log;
  (range(0, 1) | sink::for_each([&](int) { Scope{rt}.adopt(rt.sleep(1s)); })).run(rt).get();
  EXPECT_THAT(log.text(), testing::HasSubstr("a Scope was destroyed before its work had ended"));
}

}  // namespace
}  // namespace penstock::structured_test
