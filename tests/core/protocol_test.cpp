#include <support/stream_test.hpp>

#include <ranges>

namespace penstock::protocol_test {
namespace {

using Protocol = StreamTest;

struct Leaks : Stage<int, int> {
  Waker* waker;
  void start(Context& context) { *waker = context.waker(); }
  Ack push(int x, auto& next) { return next.push(x); }
};

TEST_F(Protocol, AWakeIsNoPermissionToPush) {
  Waker waker;
  auto out = probe(range(1, 9) | flow::stage(Leaks{{}, &waker}));
  out.request(1).expect(1);
  for (int i = 0; i < 3; ++i) {
    waker.wake();
    out.expect_nothing();
  }
  out.cancel();
  waker.wake();
  EXPECT_TRUE(rt.shutdown(0s));
}

TEST_F(Protocol, EachElementPassesEveryStageBeforeTheNextStarts) {
  std::string order;
  const auto note = [&](char stage) {
    return flow::map([&order, stage](int x) { return order += stage + std::to_string(x), x; });
  };
  collect(range(1, 3) | note('a') | note('b'));
  EXPECT_EQ(order, "a1b1a2b2");
}

TEST_F(Protocol, AnEndlessHolderCanBeCancelled) {
  auto done =
      (ints({1}) | flow::map_concat([](int x) { return std::views::iota(std::int64_t{x}); }) | sink::ignore())
          .run(rt);
  EXPECT_FALSE(done.wait_for(2ms));
  done.cancel();
  EXPECT_THROW(done.get(), Cancelled);
}

TEST_F(Protocol, AStopReleasesTheSourceWhileLaterStagesStillEmit) {
  SourceProbe<int> in;
  auto out = probe(in.source() | flow::take(1) | flow::map_concat([](int x) { return Ints{x, x, x}; }));
  out.request(1);
  in.send(7).expect_cancelled();
  out.expect(7).expect_nothing().request(2).expect_all({7, 7}).expect_complete();
}

TEST_F(Protocol, AStopCarriesItsCauseUpstream) {
  for (const bool async : {false, true}) {
    SourceProbe<int> in;
    auto out = probe((async ? Source<int>{in.source().async()} : in.source()) | throw_on(2));
    out.request(9);
    in.send(2).expect_cancelled();
    EXPECT_TRUE(holds<Boom>(in.cause()));
    out.expect_failure<Boom>();
  }
  SourceProbe<int> in;
  probe(in.source() | flow::take(0)).expect_complete();
  EXPECT_EQ(in.expect_cancelled().cause(), nullptr);
}

struct Careless : Stage<int, int> {
  int copies;
  Ack push(int x, auto& next) {
    for (int i = 0; i < copies; ++i) next.push(x);
    return x == 3 ? Ack::stop : Ack::more;
  }
  void complete(auto& next) { next.push(-1); }
};

TEST_F(Protocol, TwoPushesForOneMoreWaitForDemand) {
  auto out = probe(range(1, 9) | flow::stage(Careless{{}, 2}));
  for (const int expected : {1, 1, 2, 2, 3}) out.request(1).expect(expected).expect_nothing();
  out.request(1).expect(3).expect_complete();  // the stage said stop, and never complete
}

TEST_F(Protocol, APushFromCompleteWaitsForDemand) {
  auto out = probe(ints({1}) | flow::stage(Careless{{}, 1}));
  out.request(1).expect(1).expect_nothing().request(1).expect(-1).expect_complete();
}

TEST_F(Protocol, AFloodOfPushesFailsLoudly) {
  auto out = probe(ints({1}) | flow::stage(Careless{{}, 5000}));
  out.request(1).request(5000);
  EXPECT_EQ(out.received().size(), 1025U);
  out.expect_failure<BufferOverflow>("without demand");
}

struct Hooked : Stage<int, int> {
  std::string throws_in;
  std::string* told;

  void at(const std::string& hook) const {
    if (hook == throws_in) throw Boom{hook};
  }
  void start(Context& /*context*/) { at("start"); }
  Ack ready(auto& next) { return at("ready"), next.ready(); }
  Ack push(int x, auto& next) { return at("push"), next.push(x); }
  void complete(auto& /*next*/) { at("complete"); }
  void end(const std::exception_ptr& cause) { *told += describe(cause) + ';'; }
};

TEST_F(Protocol, AThrowFromAnyHookFailsTheStreamAndEndsTheStageOnce) {
  for (const std::string hook : {"start", "ready", "push", "complete"}) {
    std::string told;
    const Source<int> stream =
        ints({1}) | flow::stage(Hooked{{}, hook, &told}) | flow::filter([](int) { return false; });
    probe(stream).request(1).expect_failure<Boom>(hook);
    EXPECT_EQ(told, hook + ';');
  }
}

TEST_F(Protocol, AStageIsToldOfAnAbort) {
  std::string told;
  auto done = (source::never<int>() | flow::stage(Hooked{{}, "", &told}) | sink::ignore()).run(rt);
  rt.settle();
  done.cancel();
  EXPECT_THROW(done.get(), Cancelled);
  EXPECT_EQ(told, "the stream was cancelled;");
}

struct Stuck : Stage<void, int> {
  Ack ready(auto& /*next*/) { return Ack::pause; }
};

TEST_F(Protocol, ARunThatNothingCanWakeFails) {
  EXPECT_THROW(collect(source::stage(Stuck{})), Deadlock);
  EXPECT_THROW(collect(source::stage(Stuck{}).async()), Deadlock);
}

}  // namespace
}  // namespace penstock::protocol_test
