#include <penstock/flow/lazy.hpp>
#include <penstock/sink/lazy.hpp>
#include <penstock/sink/pre_materialize.hpp>
#include <penstock/source/lazy.hpp>
#include <penstock/source/pre_materialize.hpp>
#include <support/stream_test.hpp>

namespace penstock::lazy_test {
namespace {

using LazyTest = StreamTest;
using Collector = Sink<int, Future<Ints>>;
using Switched = Source<int, KillSwitch>;

Collector collector() { return sink::to_vector(); }
Switched switched() { return source::never<int>() | flow::kill_switch(); }

TEST_F(LazyTest, MakesASourceAtTheFirstDemandAndAfreshForEachRun) {
  int made = 0;
  const Source<int> lazy = source::lazy_source([&made, next = 1]() mutable {
    ++made;
    return ints({next++});
  });
  auto out = probe(lazy).expect_nothing();
  EXPECT_EQ(made, 0);
  out.request(1).expect(1).expect_complete();
  EXPECT_EQ(collect(lazy), Ints{1});
  probe(source::lazy_source([]() -> Source<int> { throw Boom{}; })).request(1).expect_failure<Boom>();
}

TEST_F(LazyTest, GivesAFutureOfTheValueOfASource) {
  const Source<int, Future<KillSwitch>> lazy = source::lazy_source(switched);
  auto [kill, all] = (lazy | collector()).run(rt);
  kill.get().shutdown();
  EXPECT_EQ(all.get(), Ints{});
  EXPECT_THROW((lazy | flow::take(0)).to(collector()).run(rt).get(), Cancelled);
}

TEST_F(LazyTest, WaitsForAFutureSourceAndFailsWithIt) {
  const Promise<Source<int>> coming;
  auto out = probe(source::future_source(coming.future())).expect_nothing();
  coming.fail(std::make_exception_ptr(Boom{}));
  out.expect_failure<Boom>();
}

TEST_F(LazyTest, KeepsTheFirstElementAndTheEndingForAFlowThatComesLate) {
  const Promise<Flow<int, int>> coming;
  const Flow<int, int> lazy = flow::lazy_flow([&coming] { return coming.future(); });
  auto completes = probe(ints({1}) | lazy).request(9).expect_nothing();
  auto fails = probe(range(1, 9) | throw_on(2) | flow::boundary() | lazy).request(9).expect_nothing();
  coming.set(throw_on(-1).async());
  completes.expect(1).expect_complete();
  fails.expect(1).expect_failure<Boom>();
}

TEST_F(LazyTest, MakesNoFlowWithoutAnElementAndSkipsNoFailureToMakeOne) {
  const Flow<int, int> lazy = flow::lazy_flow([]() -> Flow<int, int> { throw Boom{}; });
  EXPECT_EQ(collect(ints({}) | lazy), Ints{});
  EXPECT_THROW(collect(range(1, 3) | lazy.supervised(Directive::resume)), Boom);
}

TEST_F(LazyTest, GivesTheResultOfASinkOrSaysWhyThereIsNone) {
  CapturedLog log;
  const Collector lazy = sink::lazy_sink(collector);
  EXPECT_EQ((range(1, 4) | lazy).run(rt).get(), (Ints{1, 2, 3}));
  EXPECT_THROW((ints({}) | lazy).run(rt).get(), NoSuchElement);
  EXPECT_THROW((failing() | lazy).run(rt).get(), Boom);
  EXPECT_THROW((range(1, 4) | throw_on(2) | lazy).run(rt).get(), Boom);
  rt.settle();
  EXPECT_EQ(log.text(), "");
}

TEST_F(LazyTest, ASinkCancelsUpstreamWithItsFailure) {
  SourceProbe<int> in;
  const Collector late = sink::future_sink(ready_future(Collector{throw_on(1) | collector()}));
  const auto all = (in.source() | late).run(rt);
  in.send(1);
  EXPECT_THROW(all.get(), Boom);
  EXPECT_TRUE(holds<Boom>(in.cause()));
}

TEST_F(LazyTest, MakesAFlowOfTheMaterializerForEachRun) {
  int runs = 0;
  const Flow<int, int> made = flow::from_materializer([&](Materializer& materializer) {
    EXPECT_EQ(&materializer.engine(), &rt);
    return flow::take(++runs);
  });
  EXPECT_EQ(collect(range(1, 9) | made), Ints{1});
  EXPECT_EQ(collect(range(1, 9) | made), (Ints{1, 2}));
}

TEST_F(LazyTest, APreMaterializedSourceIsControlledBeforeItIsRead) {
  auto [kill, elements] = source::pre_materialize(rt, switched());
  rt.settle();
  kill.abort(Boom{});
  const Source<int> erased = elements;
  EXPECT_THROW(collect(erased), Boom);
  EXPECT_THROW(collect(erased), Error);
}

TEST_F(LazyTest, ASourceOfAnotherRunIsNoDeadlockAndCancelsItWhenDropped) {
  SourceProbe<int> in;
  {
    const auto unread = (in.source() | sink::as_source()).run(rt);
    in.expect_no_demand();
  }
  in.expect_cancelled();

  const auto elements = (range(0, 500) | sink::as_source()).run(rt);
  clock.advance(1h);
  EXPECT_EQ(collect(elements).size(), 500);
}

TEST_F(LazyTest, ASourceOfARunThatWasCutShortDoesNotComplete) {
  Runtime other{{.threads = 1}};
  const Source<int> elements = (range(0, 1000) | sink::as_source()).run(other);
  EXPECT_TRUE(other.shutdown(10s));
  EXPECT_THROW(collect(elements), Aborted);
}

TEST_F(LazyTest, APreMaterializedSinkIsFedOnceOrAborted) {
  auto [all, into] = sink::pre_materialize<int>(rt, collector());
  rt.settle();
  (range(1, 3) | into).run(rt);
  EXPECT_EQ(all.get(), (Ints{1, 2}));
  EXPECT_THROW((range(1, 3) | into).run(rt), Error);

  const auto never_fed = sink::pre_materialize<int>(rt, collector()).first;
  EXPECT_THROW(never_fed.get(), Aborted);
}

TEST_F(LazyTest, CancellingAResultCancelsItsStream) {
  SourceProbe<int> in;
  auto out = probe(source::materialize_into_source(in.source() | collector()));
  in.expect_demand();
  out.cancel();
  in.expect_cancelled();
}

}  // namespace
}  // namespace penstock::lazy_test
