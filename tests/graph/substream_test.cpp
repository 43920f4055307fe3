#include <penstock/flow/delay.hpp>
#include <penstock/flow/recover.hpp>
#include <penstock/graph/also_to.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/group_by.hpp>
#include <penstock/graph/prefix_and_tail.hpp>
#include <penstock/graph/split.hpp>
#include <support/stream_test.hpp>

#include <algorithm>

namespace penstock::substream_test {
namespace {

using SubstreamTest = StreamTest;
using Split = Flow<int, Source<int>>;
using Join = Flow<Source<int>, int>;
using Key = std::function<int(int)>;
using Edge = std::function<bool(int)>;

Key modulo(int k) {
  return [k](int x) { return x % k; };
}
Edge multiple_of(int k) {
  return [k](int x) { return x % k == 0; };
}

Split groups(int most, const Key& key, flow::GroupByOptions options = {}) {
  return flow::group_by(most, key, options);
}
Split when(const Edge& edge) { return flow::split_when(edge); }
Split after(const Edge& edge) { return flow::split_after(edge); }
Split tail(int count) {
  return flow::prefix_and_tail(count) | flow::map([](auto both) { return both.second; });
}
std::vector<Split> every_kind() {
  return {groups(2, modulo(2)), when(multiple_of(3)), after(multiple_of(3)), tail(1)};
}

Flow<int, int> as_it_is() { return throw_on(-1); }
Flow<int, int> digits() {
  return flow::fold(0, [](int sum, int x) { return sum * 10 + x; });
}
Join merged(const Flow<int, int>& each) { return flow::merge_substreams(each); }
Join in_turn(const Flow<int, int>& each) { return flow::concat_substreams(each); }

Ints sorted(Ints values) {
  std::ranges::sort(values);
  return values;
}

TEST(SubstreamOnThreads, GroupsThatCrossABoundaryAndStopEarlyLetTheRestPass) {
  Runtime rt;
  const Flow<int, int> each = flow::boundary() | flow::take(10);
  Ints all = (range(0, 500'000) | groups(100, modulo(100)) | merged(each) | sink::to_vector()).run(rt).get();
  EXPECT_EQ(sorted(all), (range(0, 1000) | sink::to_vector()).run(rt).get());
}

TEST(SubstreamOnThreads, MayBeRunAsStreamsOfTheirOwn) {
  Runtime rt;
  const auto run = flow::map([&rt](const Source<int>& group) { return (group | sink::count()).run(rt); });
  const auto counts = (range(0, 9000) | groups(3, modulo(3)) | run | sink::to_vector()).run(rt).get();
  ASSERT_EQ(counts.size(), 3);
  for (const auto& count : counts) EXPECT_EQ(count.get(), 3000);
}

// It would take hours if an element cost time for each open group.
TEST_F(SubstreamTest, GroupByKeepsManyGroupsOpenAtOnce) {
  constexpr int keys = 30'000;
  EXPECT_EQ(collect(range(0, 2 * keys) | groups(keys, modulo(keys)) | merged(digits())).size(), keys);
}

TEST_F(SubstreamTest, GroupByKeepsTheOrderOfItsInputInOneIsland) {
  EXPECT_EQ(collect(ints({1, 1, 2, 1, 3, 3}) | groups(3, modulo(9)) | merged(as_it_is())),
            (Ints{1, 1, 2, 1, 3, 3}));
}

TEST_F(SubstreamTest, GroupByLosesNothingToASlowSink) {
  auto out = probe(range(0, 30) | groups(3, modulo(3)) | merged(as_it_is()));
  Ints all;
  while (all.size() < 30) all.push_back(out.expect_nothing().request(1).next());
  out.expect_complete();
  EXPECT_EQ(sorted(all), collect(range(0, 30)));
}

TEST_F(SubstreamTest, GroupByCountsEndedGroupsUnlessTheyMayReopen) {
  const Source<int> input = ints({1, 1, 2, 3});
  const Join firsts = merged(flow::take(1));
  probe(input | groups(2, modulo(9)) | firsts)
      .request(9)
      .expect_all({1, 2})
      .expect_failure<TooManySubstreams>("more than 2 keys");
  EXPECT_EQ(collect(input | groups(2, modulo(9), {.reopen = true}) | firsts), (Ints{1, 1, 2, 3}));
}

TEST_F(SubstreamTest, GroupByTakesAKeyThatIsOnlyOrdered) {
  const auto by_pair = flow::group_by(4, [](int x) { return std::pair{x % 2, x > 2}; });
  EXPECT_EQ(sorted(collect(range(1, 7) | by_pair | merged(digits()))), (Ints{1, 2, 35, 46}));
}

TEST_F(SubstreamTest, InterleavedGroupsReadInTurnAreADeadlock) {
  const auto all = (range(0, 9) | groups(2, modulo(2)) | in_turn(as_it_is()) | sink::ignore()).run(rt);
  EXPECT_TRUE(holds<Deadlock>(all.error()));
  EXPECT_NE(describe(all.error()).find("flow::group_by"), std::string::npos);
}

TEST_F(SubstreamTest, SplitsMakeNoEmptySubstream) {
  const Source<int> input = ints({3, 6, 1, 2, 9});
  for (const Join& join : {in_turn(digits()), in_turn(digits().async())}) {
    EXPECT_EQ(collect(input | when(multiple_of(3)) | join), (Ints{3, 612, 9}));
    EXPECT_EQ(collect(input | after(multiple_of(3)) | join), (Ints{3, 6, 129}));
    EXPECT_EQ(collect(ints({}) | after(multiple_of(3)) | join), Ints{});
  }
}

TEST_F(SubstreamTest, SubstreamsMayBeDiscardedOnPurpose) {
  for (const Split& split : every_kind())
    EXPECT_EQ(collect(range(1, 9) | split | merged(flow::take(0))), Ints{});
}

TEST_F(SubstreamTest, ADroppedSubstreamFailsTheStream) {
  for (const Split& split : every_kind()) {
    EXPECT_THROW((range(1, 3) | split | sink::ignore()).run(rt).get(), SubstreamNotRun);
    EXPECT_EQ(clock.elapsed(), 0s);
  }
}

TEST_F(SubstreamTest, ASubstreamThatIsKeptFailsTheStreamInTime) {
  for (const Split& split : every_kind()) {
    auto out = probe(range(1, 3) | split).request(1);
    const Source<int> kept = out.next();
    clock.advance(4999ms);
    out.expect_nothing();
    clock.advance(1ms);
    out.expect_failure<SubstreamNotRun>("not run in time");
  }
}

TEST_F(SubstreamTest, ASubstreamRunsOnce) {
  auto out = probe(range(1, 4) | tail(1)).request(1);
  const Source<int> rest = out.next();
  EXPECT_EQ(collect(rest), (Ints{2, 3}));
  EXPECT_THROW(collect(rest), Error);
  out.expect_complete();
}

TEST_F(SubstreamTest, SubstreamsOutliveACancelOfFurtherOnes) {
  const Flow<Source<int>, Source<int>> first = flow::take(1);
  const std::vector<Ints> expected{{135}, {12}, {123}, {2345}};
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_EQ(collect(range(1, 6) | every_kind()[i] | first | merged(digits())), expected[i]);
  }
}

TEST_F(SubstreamTest, UpstreamIsCancelledOnceNothingIsRead) {
  const Flow<Source<int>, Source<int>> first = flow::take(1);
  const Flow<int, int> then_silence = flow::flat_map_concat([](int /*x*/) { return source::never<int>(); });
  for (const Split& split : every_kind()) {
    SourceProbe<int> in;
    in.send(1).send(1);
    auto out = probe(in.source() | split | first | merged(flow::take(1)) | then_silence).request(1);
    EXPECT_FALSE(in.expect_cancelled().cause());
    out.cancel();
  }
}

TEST_F(SubstreamTest, AFailureReachesTheOpenSubstreamAfterItsElements) {
  const CapturedLog quiet;
  for (const Split& split : every_kind()) {
    SourceProbe<int> in;
    in.send(1).send(1).fail(Boom{});
    auto substream = probe(probe(in.source() | split).request(1).next()).request(9);
    substream.expect(1).received();
    substream.expect_failure<Boom>();
  }
}

TEST_F(SubstreamTest, ResumeLosesOnlyTheElementThatThrew) {
  const Key key = [](int x) { return x == 3 ? throw Boom{} : x % 2; };
  for (const Split& split : {groups(2, key), when(key), after(key)}) {
    EXPECT_EQ(collect(range(1, 6) | split.supervised(Directive::resume) | merged(as_it_is())),
              (Ints{1, 2, 4, 5}));
  }
}

TEST_F(SubstreamTest, AShortPrefixComesWithAnEmptyTailThatMayBeDropped) {
  const auto prefix = flow::prefix_and_tail(5) | flow::map([](auto both) { return both.first; });
  EXPECT_EQ(collect(range(1, 3) | prefix), (std::vector<Ints>{{1, 2}}));
}

TEST_F(SubstreamTest, TheFailureOfTheLastOneReachesUpstreamThoughItIsHeldUpOnItsWayDown) {
  const Flow<int, int> fails_late = throw_on(3) | flow::delay(1ms);
  const auto never = [](int /*x*/) { return false; };
  for (const Split& split : {groups(1, modulo(1)), when(never), after(never), tail(1)}) {
    const Sink<int> side = (split | flow::take(1) | merged(fails_late) | sink::ignore()).drop_value();
    EXPECT_THROW(collect(range(1, 100) | flow::also_to(side)), Boom);
  }
}

TEST_F(SubstreamTest, ATailMayRecoverFromItsFailure) {
  const Flow<int, int> recovers =
      throw_on(3) | flow::delay(1ms) | flow::recover([](const std::exception& /*error*/) { return 0; });
  EXPECT_EQ(collect(range(1, 100) | tail(1) | merged(recovers)), (Ints{2, 0}));
}

}  // namespace
}  // namespace penstock::substream_test
