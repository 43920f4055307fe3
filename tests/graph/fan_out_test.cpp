#include <penstock/graph/also_to.hpp>
#include <penstock/graph/balance.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/from_sink_and_source.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/partition.hpp>
#include <support/stream_test.hpp>

#include <functional>

namespace penstock::fan_out_test {
namespace {

using graph::Port;
using Split = std::function<std::vector<Port<int>>(const Port<int>&)>;
using Gather = Sink<int, Future<Ints>>;

const Gather gather = sink::to_vector();
const Sink<int, SinkProbe<int>> watched = testkit::sink_probe<int>();

Split broadcasting(FanOutOptions options = {}) {
  return [options](const Port<int>& in) { return graph::broadcast(in, 2, options); };
}
const Split balancing = [](const Port<int>& in) { return graph::balance(in, 2); };
Split partitioning(const std::function<int(int)>& choose) {
  return [choose](const Port<int>& in) { return graph::partition(in, 2, choose); };
}

template <class Mat>
Runnable<std::pair<Mat, Mat>> forked(const Source<int>& from, const Split& split, const Sink<int, Mat>& first,
                                     const Sink<int, Mat>& second) {
  return graph::build([=](graph::Builder& g) {
    const auto ports = split(g.add(from));
    return std::pair<Mat, Mat>{ports[0] | first, ports[1] | second};
  });
}

struct FanOut : StreamTest {
  SourceProbe<int> in;
  CapturedLog log;

  /// Runs `in` through a flow with a side output, and gives the probes of the side and of the main output.
  Values<SinkProbe<int>, SinkProbe<int>> beside(const Flow<int, int, SinkProbe<int>>& tee) {
    return (in.source() | tee | watched).run(rt);
  }
};

TEST_F(FanOut, BroadcastGoesAtThePaceOfItsSlowestOutput) {
  auto [fast, slow] = forked(range(1, 4), broadcasting(), watched, watched).run(rt);
  fast.request(9).expect(1).expect_nothing();
  slow.request(1).expect(1);
  fast.expect(2).expect_nothing();
  slow.cancel();
  fast.expect(3).expect_complete();
}

TEST_F(FanOut, BroadcastReadsNothingUntilAskedAndCancelsWithItsLastOutput) {
  auto [a, b] = forked(in.source(), broadcasting(), watched, watched).run(rt);
  in.expect_no_demand();
  a.cancel();
  b.request(1);
  in.expect_demand();
  b.cancel();
  in.expect_cancelled();
}

TEST_F(FanOut, AHealthyBranchGetsTheWholeStreamWhenAnotherFails) {
  auto [broken, healthy] =
      forked<Future<Ints>>(range(1, 6), broadcasting(), throw_on(2) | gather, gather).run(rt);
  EXPECT_THROW(broken.get(), Boom);
  EXPECT_EQ(healthy.get(), (Ints{1, 2, 3, 4, 5}));
}

TEST_F(FanOut, ABranchThatAFailureCutsShortDoesNotReportSuccess) {
  for (const Gather& breaks : {Gather{throw_on(2) | gather}, Gather{(throw_on(2) | gather).async()}}) {
    SourceProbe<int> source;
    source.send(1).send(2);
    auto [broken, healthy] =
        forked(source.source(), broadcasting({.eager_cancel = true}), breaks, gather).run(rt);
    EXPECT_THROW(broken.get(), Boom);
    EXPECT_THROW(healthy.get(), Boom);
    EXPECT_TRUE(holds<Boom>(source.cause()));
  }
}

TEST_F(FanOut, EagerCancelWithoutAFailureCompletesTheOtherBranch) {
  auto [few, other] =
      forked<Future<Ints>>(range(1, 99), broadcasting({.eager_cancel = true}), flow::take(2) | gather, gather)
          .run(rt);
  EXPECT_EQ(few.get(), (Ints{1, 2}));
  EXPECT_EQ(other.get(), (Ints{1, 2}));
}

TEST_F(FanOut, UpstreamsFailureReachesEveryBranch) {
  for (const Split& split : {broadcasting(), balancing, partitioning([](int x) { return x % 2; })}) {
    auto [a, b] = forked(range(0, 9) | throw_on(4), split, gather, gather).run(rt);
    EXPECT_THROW(a.get(), Boom);
    EXPECT_THROW(b.get(), Boom);
  }
}

TEST_F(FanOut, TheRunLastsUntilItsLastSinkHasEnded) {
  auto [few, all] = forked<Future<Ints>>(in.source(), broadcasting(), flow::take(1) | gather, gather).run(rt);
  in.send(1);
  EXPECT_EQ(few.get(), Ints{1});
  in.send(2).complete();
  EXPECT_EQ(all.get(), (Ints{1, 2}));
}

TEST_F(FanOut, BalanceDealsInTurnAlsoToAsyncWorkers) {
  for (const Gather& worker : {gather, Gather{gather.async()}}) {
    auto [a, b] = forked(range(0, 6), balancing, worker, worker).run(rt);
    EXPECT_EQ(a.get(), (Ints{0, 2, 4}));
    EXPECT_EQ(b.get(), (Ints{1, 3, 5}));
  }
}

TEST_F(FanOut, BalancePassesOverAnOutputWithoutDemand) {
  auto [stalled, working] = forked(range(1, 4), balancing, watched, watched).run(rt);
  working.request(9).expect_all({1, 2, 3}).expect_complete();
  stalled.expect_complete();
}

TEST_F(FanOut, BalanceGivesAnotherOutputWhatACancelledOneHadNotTaken) {
  SourceProbe<int> rival;
  auto [leaving, staying] = graph::build([&](graph::Builder& g) {
                              auto [a, b] = graph::balance<2>(g.add(in.source()));
                              return std::pair{graph::merge(a, g.add(rival.source())) | watched, b | watched};
                            }).run(rt);
  leaving.request(1).expect_nothing();
  rival.send(7);
  leaving.expect(7);
  in.send(1).complete();
  leaving.expect_nothing().cancel();
  staying.request(9).expect(1).expect_complete();
}

TEST_F(FanOut, PartitionNamesAnOutputThatDoesNotExist) {
  auto [a, b] = forked(range(0, 9), partitioning([](int x) { return -x; }), watched, watched).run(rt);
  a.request(9).expect(0).expect_failure<std::out_of_range>("has 2 outputs, and its function chose number -1");
  b.expect_failure<std::out_of_range>();
}

TEST_F(FanOut, SupervisionLosesOnlyTheElementThatThrew) {
  const auto odd = [](int x) { return x == 3 ? throw Boom{} : x % 2; };
  const Split unzipping = [odd](const Port<int>& port) {
    auto [same, parity] = graph::unzip_with(port, [odd](int x) { return std::pair{x, odd(x)}; });
    return std::vector{same, parity};
  };
  auto [evens, odds] =
      forked(range(1, 6), partitioning(odd), gather, gather).supervised(Directive::resume).run(rt);
  EXPECT_EQ(evens.get(), (Ints{2, 4}));
  EXPECT_EQ(odds.get(), (Ints{1, 5}));
  auto [same, parity] = forked(range(1, 6), unzipping, gather, gather).supervised(Directive::resume).run(rt);
  EXPECT_EQ(same.get(), (Ints{1, 2, 4, 5}));
  EXPECT_EQ(parity.get(), (Ints{1, 0, 0, 1}));
  auto [diverted, kept] =
      (range(1, 6) | flow::divert_to(gather, odd).supervised(Directive::resume) | gather).run(rt);
  EXPECT_EQ(diverted.get(), (Ints{1, 5}));
  EXPECT_EQ(kept.get(), (Ints{2, 4}));
}

TEST_F(FanOut, CombinedSinksKeepTheirValuesInOrder) {
  auto [all, few] = (range(1, 4) | sink::broadcast(gather, Gather{flow::take(1) | gather})).run(rt);
  EXPECT_EQ(all.get(), (Ints{1, 2, 3}));
  EXPECT_EQ(few.get(), Ints{1});
}

TEST_F(FanOut, AlsoToWaitsForItsSinkAndEndsWithIt) {
  auto [side, out] = beside(flow::also_to(watched));
  in.send(1).send(2);
  out.request(9).expect(1).expect_nothing();
  side.request(1).expect(1);
  out.expect(2);
  side.cancel();
  out.expect_complete();
  in.expect_cancelled();
}

TEST_F(FanOut, AlsoToFailsEachSideWhenTheOtherThrows) {
  const Gather breaks = throw_on(2) | gather;
  for (const auto& [side, main] : {std::pair{breaks, gather}, std::pair{gather, breaks}}) {
    auto [copied, passed] = (range(1, 9) | flow::also_to(side) | main).run(rt);
    EXPECT_THROW(copied.get(), Boom);
    EXPECT_THROW(passed.get(), Boom);
  }
}

TEST_F(FanOut, WireTapNeitherSlowsNorEndsTheStream) {
  auto [side, out] = beside(flow::wire_tap(watched));
  in.send(1).send(2).send(3);
  out.request(9).expect_all({1, 2, 3});
  side.request(9).expect(3).expect_nothing().cancel();
  in.send(4).complete();
  out.expect(4).expect_complete();
}

TEST_F(FanOut, TheHalvesOfASinkAndSourceEndIndependently) {
  auto [side, out] = beside(flow::from_sink_and_source(watched, range(11, 13)));
  out.request(9).expect_all({11, 12}).expect_complete();
  in.send(1).complete();
  side.request(9).expect(1).expect_complete();
}

TEST_F(FanOut, CoupledHalvesHaveTheirOwnDemandAndEndTogether) {
  SourceProbe<int> replies;
  auto [side, out] = beside(flow::from_sink_and_source_coupled(watched, replies.source()));
  in.send(1);
  side.request(9).expect(1);
  replies.send(11);
  out.request(1).expect(11);
  replies.fail(Boom{});
  out.expect_failure<Boom>();
  side.expect_failure<Boom>();
  in.expect_cancelled();
}

}  // namespace
}  // namespace penstock::fan_out_test
