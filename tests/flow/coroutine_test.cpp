#include <penstock/flow/coroutine.hpp>
#include <penstock/source/coroutine.hpp>
#include <support/stream_test.hpp>

#include <memory>
#include <set>

namespace penstock::coroutine_test {
namespace {

using Coroutine = StreamTest;

/// Counts from 1 without end. `steps` counts its resumptions, and its frame holds a copy of `steps`.
Source<int> counting(const std::shared_ptr<int>& steps) {
  return source::coroutine([weak = std::weak_ptr{steps}]() -> Generator<int> {
    const auto held = weak.lock();
    for (;;) co_yield ++*held;
  });
}

Source<int> awaiting(const Future<int>& future) {
  return source::coroutine([future]() -> Generator<int> { co_yield co_await future; });
}

Flow<int, int> first_two() {
  return flow::coroutine([](Upstream<int>& in) -> Generator<int> {
    for (int i = 0; i < 2; ++i) {
      const auto element = co_await in.next();
      if (element) co_yield *element;
    }
  });
}

TEST_F(Coroutine, IsResumedOnlyOnDemandAndDestroyedOnCancel) {
  const auto steps = std::make_shared<int>(0);
  auto out = probe(counting(steps));
  out.expect_nothing();
  EXPECT_EQ(*steps, 0);
  out.request(2).expect_all({1, 2}).expect_nothing();
  EXPECT_EQ(*steps, 2);
  EXPECT_EQ(steps.use_count(), 2);
  out.cancel();
  EXPECT_EQ(steps.use_count(), 1);
}

TEST_F(Coroutine, KeepsItsCapturesAliveAndStartsAfreshEachRun) {
  auto make = [] {
    return source::coroutine([left = Ints{1, 2, 3}]() mutable -> Generator<int> {
      for (; !left.empty(); left.pop_back()) {
        co_await 1s;
        co_yield left.back();
      }
    });
  };
  auto outlives_its_blueprint = probe(Source<int>{make()});
  outlives_its_blueprint.request(1);
  clock.advance(1s);
  outlives_its_blueprint.expect(3);

  const Source<int> twice = make();
  EXPECT_EQ(collect(twice), (Ints{3, 2, 1}));
  EXPECT_EQ(collect(twice), (Ints{3, 2, 1}));
  EXPECT_EQ(clock.elapsed(), 7s);
}

TEST_F(Coroutine, AwaitsAFutureAndThrowsItsFailure) {
  const Promise<int> good;
  const Promise<int> bad;
  auto value = probe(awaiting(good.future()));
  auto failure = probe(awaiting(bad.future()));
  value.request(2).expect_nothing();
  failure.request(1).expect_nothing();
  good.set(7);
  bad.fail(std::make_exception_ptr(Boom{}));
  value.expect(7).expect_complete();
  failure.expect_failure<Boom>();
}

TEST_F(Coroutine, IsNotResumedByAFutureThatComesAfterACancel) {
  const Promise<int> promise;
  bool resumed = false;
  const Source<int> waiting = source::coroutine([&]() -> Generator<int> {
    co_await promise.future();
    resumed = true;
  });
  probe(waiting).request(1).cancel();
  promise.set(1);
  rt.settle();
  EXPECT_FALSE(resumed);
}

TEST(CoroutineOnThreads, IsResumedInItsOwnActorWhoeverSettlesTheFuture) {
  Runtime rt;
  const Promise<void> waiting;
  const Promise<void> go;
  std::set<std::uint64_t> actors;
  const Source<int> source = source::coroutine([&]() -> Generator<int> {
    actors.insert(current_actor());
    waiting.set();
    co_await go.future();
    actors.insert(current_actor());
    co_await 1ms;
    actors.insert(current_actor());
  });
  const auto done = (source | sink::ignore()).run(rt);
  waiting.future().wait();
  go.set();
  done.get();
  EXPECT_EQ(actors.size(), 1U);
  EXPECT_FALSE(actors.contains(0));
}

TEST(CoroutineOnThreads, ThatNeverYieldsCanStillBeCancelled) {
  Runtime rt;
  const Promise<void> spinning;
  const Source<int> source = source::coroutine([&]() -> Generator<int> {
    for (;; spinning.set()) co_await 0s;
  });
  const auto done = (source | sink::ignore()).run(rt);
  spinning.future().wait();
  done.cancel();
  EXPECT_THROW(done.get(), Cancelled);
}

TEST_F(Coroutine, AsAFlowReadsOnlyOnDemandAndCancelsWhenItReturns) {
  SourceProbe<int> in;
  auto out = probe(in.source() | first_two());
  in.expect_no_demand();
  out.request(1);
  in.expect_demand().send(1).send(2).send(3);
  out.expect(1).expect_nothing();
  EXPECT_EQ(in.taken(), 1U);
  out.request(2).expect(2).expect_complete();
  in.expect_cancelled();
  EXPECT_EQ(in.taken(), 2U);
}

TEST_F(Coroutine, AsAFlowPassesOnAFailureThatItHasNotCaught) {
  probe(failing() | first_two()).request(1).expect_failure<Boom>();

  SourceProbe<int> in;
  auto never_reads_it = probe(in.source() | first_two());
  never_reads_it.request(2);
  in.send(1).send(2).fail(Boom{});
  never_reads_it.expect_all({1, 2}).request(1).expect_failure<Boom>();
}

TEST_F(Coroutine, AsAFlowRecoversByCatchingAndEmitsAfterUpstreamHasEnded) {
  const Flow<int, int> sum = flow::coroutine([](auto& in) -> Generator<int> {
    int total = 0;
    try {
      while (const auto element = co_await in.next()) total += *element;
    } catch (const Boom&) {
      total = -total;
    }
    co_await 1h;
    co_yield total;
  });
  EXPECT_EQ(collect(range(1, 5) | sum), Ints{10});
  EXPECT_EQ(collect(range(1, 5) | throw_on(3) | sum), Ints{-3});
}

TEST_F(Coroutine, AsAFlowRefusesSupervision) {
  probe(range(1, 3) | first_two().supervised(Directive::resume))
      .expect_failure<Error>("cannot be supervised");
}

}  // namespace
}  // namespace penstock::coroutine_test
