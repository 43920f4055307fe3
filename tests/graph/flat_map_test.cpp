#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/flat_map_prefix.hpp>
#include <support/stream_test.hpp>

#include <array>

namespace penstock::flat_map_test {
namespace {

using Inners = std::function<Source<int>(int)>;

class FlatMapTest : public StreamTest {
 protected:
  /// Element `i` runs `inner[i]`.
  Inners probes() {
    return [this](int i) { return inner.at(static_cast<std::size_t>(i)).source(); };
  }

  SourceProbe<int> in;
  std::array<SourceProbe<int>, 3> inner;
};

std::vector<Flow<int, int>> every_kind(const Inners& f) {
  return {flow::flat_map_concat(f), flow::flat_map_merge(2, f), flow::switch_map(f), flow::exhaust_map(f),
          flow::concat_map_eager(2, f)};
}

TEST_F(FlatMapTest, ResumeLosesOnlyTheElementThatThrew) {
  for (const auto& kind : every_kind([](int x) { return x == 3 ? throw Boom{} : ints({x}); })) {
    EXPECT_EQ(collect(range(1, 6) | kind.supervised(Directive::resume)), (Ints{1, 2, 4, 5}));
  }
}

TEST_F(FlatMapTest, AFailedSourceFailsTheStreamAndCancelsUpstreamWithIt) {
  for (const auto& kind : every_kind([](int x) { return (range(x, 9) | throw_on(2)).async(); })) {
    SourceProbe<int> upstream;
    upstream.send(1);
    probe(upstream.source() | kind).request(9).expect(1).expect_failure<Boom>();
    EXPECT_TRUE(holds<Boom>(upstream.expect_cancelled().cause()));
  }
}

TEST_F(FlatMapTest, AnEndlessSourceCanBeCancelled) {
  for (const auto& kind : every_kind([](int x) { return repeat(ints({x})); })) {
    EXPECT_EQ(collect(ints({7}) | kind | flow::take(3)), (Ints{7, 7, 7}));
  }
}

TEST_F(FlatMapTest, ConcatKeepsAFailureBehindTheRunningSource) {
  auto out = probe(in.source() | flow::flat_map_concat(probes()));
  in.send(0).fail(Boom{});
  out.request(9).expect_nothing();
  inner[0].send(5).complete();
  out.expect(5).expect_failure<Boom>();
}

TEST_F(FlatMapTest, MergeRunsNoMoreThanItsBreadth) {
  auto out = probe(range(0, 3) | flow::flat_map_merge(2, probes())).request(9).expect_nothing();
  EXPECT_FALSE(inner[2].running());
  inner[1].send(1).complete();
  out.expect(1);
  inner[2].expect_demand().send(2);
  out.expect(2);
  inner[0].fail(Boom{});
  out.expect_failure<Boom>();
  EXPECT_TRUE(holds<Boom>(inner[2].cause()));
}

TEST_F(FlatMapTest, MergeServesItsSourcesInTurn) {
  const Inners endless = [](int x) { return repeat(ints({x})); };
  auto out = probe(range(0, 3) | flow::flat_map_merge(3, endless)).expect_nothing();
  for (const int x : {0, 1, 2, 0, 1, 2}) out.request(1).expect(x);
}

TEST_F(FlatMapTest, MergeMaterializesASourceBeforeTheNextElementIsRead) {
  Ints events;
  const Inners noting = [&events](int x) {
    return source::never<int>().map_materialized([&events, x](NotUsed none) {
      events.push_back(-x);
      return none;
    });
  };
  const auto note = flow::map([&events](int x) { return events.emplace_back(x); });
  probe(range(1, 3) | note | flow::flat_map_merge(9, noting)).expect_nothing().cancel();
  EXPECT_EQ(events, (Ints{1, -1, 2, -2}));
}

TEST_F(FlatMapTest, MergeAndSwitchDoNotHideAFailureBehindASilentSource) {
  const Inners silent = [](int /*x*/) { return source::never<int>(); };
  for (const std::size_t kind : {1U, 2U, 3U}) {
    probe(range(1, 3) | throw_on(2) | every_kind(silent)[kind]).request(1).expect_failure<Boom>();
  }
}

TEST_F(FlatMapTest, SwitchCancelsTheEarlierSourceAndWaitsForTheLast) {
  auto out = probe(in.source() | flow::switch_map(probes())).request(9);
  in.send(0);
  inner[0].send(10);
  out.expect(10);
  in.send(1).complete();
  inner[0].expect_cancelled();
  inner[1].send(11);
  out.expect(11).expect_nothing();
  inner[1].complete();
  out.expect_complete();
}

TEST_F(FlatMapTest, ExhaustDropsWhatComesWhileASourceRuns) {
  auto out = probe(in.source() | flow::exhaust_map(probes())).request(9);
  in.send(0).send(1).expect_demand();
  out.expect_nothing();
  inner[0].complete();
  out.expect_nothing();
  in.send(2);
  inner[2].expect_demand();
  EXPECT_FALSE(inner[1].running());
}

TEST_F(FlatMapTest, EagerReadsLaterSourcesAsFarAsItsBuffer) {
  auto out = probe(range(0, 2) | flow::concat_map_eager(2, probes(), {.buffer = 2})).request(9);
  inner[1].send(11).send(12).send(13).complete();
  out.expect_nothing();
  EXPECT_EQ(inner[1].taken(), 2);
  inner[0].send(10).complete();
  out.expect_all({10, 11, 12, 13}).expect_complete();
}

TEST_F(FlatMapTest, PrefixMayBeShortOrEmpty) {
  const auto sum_from_size = [](const Ints& head) -> Flow<int, int> {
    return flow::fold(100 * static_cast<int>(head.size()), std::plus{});
  };
  EXPECT_EQ(collect(range(1, 5) | flow::flat_map_prefix(2, sum_from_size)), Ints{207});
  EXPECT_EQ(collect(range(1, 2) | flow::flat_map_prefix(2, sum_from_size)), Ints{100});
  EXPECT_EQ(collect(range(1, 3) | flow::flat_map_prefix(0, sum_from_size)), Ints{3});
  EXPECT_THROW(collect(failing() | flow::flat_map_prefix(2, sum_from_size)), Boom);
}

TEST_F(FlatMapTest, RefusesABreadthOfZero) {
  EXPECT_THROW(flow::flat_map_merge(0, probes()), std::invalid_argument);
  EXPECT_THROW(flow::concat_map_eager(0, probes()), std::invalid_argument);
}

}  // namespace
}  // namespace penstock::flat_map_test
