#include <penstock/flow/default_if_empty.hpp>
#include <penstock/flow/distinct.hpp>
#include <penstock/flow/grouped.hpp>
#include <penstock/flow/intersperse.hpp>
#include <penstock/flow/limit.hpp>
#include <penstock/flow/map_with_resource.hpp>
#include <penstock/flow/reduce.hpp>
#include <penstock/flow/sliding.hpp>
#include <penstock/flow/stateful_map.hpp>
#include <penstock/flow/take_last.hpp>
#include <penstock/flow/take_while.hpp>

#include <support/stream_test.hpp>

#include <algorithm>
#include <functional>
#include <optional>

namespace penstock::simple_flows_test {
namespace {

using Groups = std::vector<Ints>;

struct SimpleFlow : StreamTest {
  SinkProbe<int> through(const Source<int>& in, const Flow<int, int>& flow) { return probe(in | flow); }
  Ints all(const Source<int>& in, const Flow<int, int>& flow) { return collect(in | flow); }
  Groups groups(const Source<int>& in, const Flow<int, Ints>& flow) { return collect(in | flow); }

  const Source<int> two_then_boom = range(1, 9) | throw_on(3);
};

TEST_F(SimpleFlow, TakeWhileLeavesOutTheElementThatFailsAndReadsNoFurther) {
  EXPECT_EQ(all(two_then_boom, flow::take_while([](int x) { return x < 2; })), Ints{1});
}

TEST_F(SimpleFlow, LimitPassesExactlyItsNumberAndIgnoresSupervision) {
  const Flow<int, int> two = flow::limit(2).supervised(Directive::resume);
  EXPECT_EQ(all(range(1, 3), two), (Ints{1, 2}));
  through(range(1, 4), two).request(9).expect_all({1, 2}).expect_failure<LimitReached>("limit of 2");
}

TEST_F(SimpleFlow, ANegativeWeightIsAnError) {
  through(ints({1, -1}), flow::limit_weighted(9, std::identity{}))
      .request(9)
      .expect(1)
      .expect_failure<std::invalid_argument>("negative");
}

TEST_F(SimpleFlow, SizesOfZeroAreRefused) {
  EXPECT_THROW(flow::grouped(0), std::invalid_argument);
  EXPECT_THROW(flow::grouped_weighted(0, std::identity{}), std::invalid_argument);
  EXPECT_THROW(flow::grouped_adjacent_by(std::identity{}, 0), std::invalid_argument);
  EXPECT_THROW(flow::grouped_adjacent_by_weighted(std::identity{}, 0, std::identity{}),
               std::invalid_argument);
  EXPECT_THROW(flow::sliding(0), std::invalid_argument);
  EXPECT_THROW(flow::sliding(1, 0), std::invalid_argument);
}

TEST_F(SimpleFlow, GroupedWeightedTakesItsWeightAsAMinimumAndEmitsNoEmptyGroup) {
  const Flow<int, Ints> by_four = flow::grouped_weighted(4, std::identity{});
  EXPECT_EQ(groups(ints({3, 3, 9, 0}), by_four), (Groups{{3, 3}, {9}, {0}}));
  EXPECT_EQ(groups(ints({4}), by_four), Groups{{4}});
  probe(two_then_boom | by_four).request(1).expect_failure<Boom>();
}

TEST_F(SimpleFlow, GroupedWeightedDoesNotGrowWithoutBoundOnWeightlessElements) {
  EXPECT_THROW(groups(ints(Ints(1'000'001)), flow::grouped_weighted(1, std::identity{})), BufferOverflow);
}

TEST_F(SimpleFlow, GroupedAdjacentEmitsAHeavyElementAloneAndOnDemand) {
  const Flow<int, Ints> runs =
      flow::grouped_adjacent_by_weighted([](int x) { return x % 2; }, 6, std::identity{});
  auto out = probe(ints({1, 9, 1, 3, 2}) | runs);
  for (const Ints& group : Groups{{1}, {9}, {1, 3}, {2}}) out.expect_nothing().request(1).expect(group);
  out.expect_complete();
}

TEST_F(SimpleFlow, SlidingEmitsAShortWindowOnlyIfItHasANewElement) {
  for (int length = 0; length <= 8; ++length) {
    for (int size = 1; size <= 4; ++size) {
      for (int step = 1; step <= 5; ++step) {
        Groups expected;
        for (int first = 0, covered = 0; first < length && covered < length; first += step) {
          covered = std::min(first + size, length);
          expected.emplace_back();
          for (int x = first; x < covered; ++x) expected.back().push_back(x);
        }
        EXPECT_EQ(groups(range(0, length), flow::sliding(size, step)), expected)
            << length << " elements, size " << size << ", step " << step;
      }
    }
  }
}

TEST_F(SimpleFlow, IntersperseKeepsItsOrderForOneRequestAtATime) {
  const Flow<int, int> framed = flow::intersperse(-1, 0, -2);
  auto out = through(range(1, 3), framed);
  for (const int x : {-1, 1, 0, 2, -2}) out.expect_nothing().request(1).expect(x);
  out.expect_complete();
  EXPECT_EQ(all(ints({}), framed), (Ints{-1, -2}));
  through(two_then_boom, flow::intersperse(0)).request(9).expect_all({1, 0, 2}).expect_failure<Boom>();
}

TEST_F(SimpleFlow, ReduceFailsWithoutAnElement) {
  through(ints({}), flow::reduce(std::plus{})).expect_failure<NoSuchElement>();
}

TEST_F(SimpleFlow, StatefulMapFinishesBeforeAFailureAndForgetsOnRestart) {
  const Flow<int, int> sums = flow::stateful_map(
      10, [](int& sum, int x) { return x == 5 ? throw Boom{} : sum += x; },
      [](int sum) { return sum == 10 ? throw Error{"finish"} : std::optional{-sum}; });
  through(two_then_boom, sums).request(9).expect_all({11, 13, -13}).expect_failure<Boom>();
  EXPECT_EQ(all(ints({1, 5, 2}), sums.supervised(Directive::restart)), (Ints{11, 12, -12}));
  through(ints({}), sums).expect_failure<Error>("finish");

  CapturedLog log;
  through(failing(), sums).expect_failure<Boom>();
  EXPECT_NE(log.text().find("finish"), std::string::npos);
}

TEST_F(SimpleFlow, MapWithResourceClosesOnceForEachOpen) {
  int opened = 0;
  Ints closed;
  const Flow<int, int> tagged = flow::map_with_resource(
      [&] { return ++opened * 10; }, [](int tag, int x) { return x == 5 ? throw Boom{"five"} : tag + x; },
      [&](int tag) { return closed.push_back(tag), std::optional{tag}; });
  EXPECT_EQ(all(ints({1}), tagged), (Ints{11, 10}));
  through(two_then_boom, tagged).request(9).expect_all({21, 22, 20}).expect_failure<Boom>();
  through(range(1, 9), tagged).request(1).expect(31).cancel();
  through(ints({5}), tagged).request(1).expect_failure<Boom>("five");
  EXPECT_EQ(all(ints({1, 5, 2}), tagged.supervised(Directive::restart)), (Ints{51, 62, 60}));
  EXPECT_EQ(closed, (Ints{10, 20, 30, 40, 50, 60}));
}

TEST_F(SimpleFlow, TakeLastAndSkipLastSplitAStreamOfAnyLength) {
  for (const int count : {0, 1, 3, 4, 9}) {
    const int cut = std::max(0, 4 - count);
    EXPECT_EQ(all(range(0, 4), flow::skip_last(count)), collect(range(0, cut)));
    EXPECT_EQ(all(range(0, 4), flow::take_last(count)), collect(range(cut, 4)));
  }
  through(two_then_boom, flow::take_last(2)).request(9).expect_failure<Boom>();
}

TEST_F(SimpleFlow, DefaultIfEmptyAddsNothingToElementsOrAFailure) {
  EXPECT_EQ(all(ints({1}), flow::default_if_empty(7)), Ints{1});
  through(failing(), flow::default_if_empty(7)).request(1).expect_failure<Boom>();
}

TEST_F(SimpleFlow, DistinctFailsAtOneKeyTooMany) {
  through(ints({1, 2, 1, 2, 3}), flow::distinct(2))
      .request(9)
      .expect_all({1, 2})
      .expect_failure<BufferOverflow>();
}

}  // namespace
}  // namespace penstock::simple_flows_test
