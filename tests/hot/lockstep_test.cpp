#include <penstock/flow/buffer.hpp>
#include <penstock/flow/drop.hpp>
#include <penstock/flow/throttle.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/zip.hpp>
#include <penstock/hot/publish.hpp>
#include <penstock/hot/share.hpp>
#include <penstock/source/tick.hpp>
#include <support/stream_test.hpp>

#include <functional>
#include <random>

namespace penstock::lockstep_test {
namespace {

using Pairs = std::vector<std::pair<int, int>>;
using Query = std::function<Source<int>(const Source<int>&)>;

Pairs hot(Runtime& rt) {
  auto events = publish(source::iota(0, 5));
  auto with_next = [o = events.source()](int first) {
    return o | flow::take(1) | flow::map([first](int next) { return std::pair{first, next}; });
  };
  auto pairs = (events.source() | flow::flat_map_merge(16, with_next) | sink::to_vector()).run(rt);
  events.connect(rt);
  return pairs.get();
}

TEST(HotTour, GivesTheSamePairsOnEveryRun) {
  Runtime rt;
  for (int run = 0; run < 500; ++run) ASSERT_EQ(hot(rt), (Pairs{{0, 1}, {1, 2}, {2, 3}, {3, 4}}));
}

TEST(HotTour, WithAColdSourceEachPairHasTheFirstElement) {
  Runtime rt;
  auto with_next = [o = range(0, 5)](int first) {
    return o | flow::take(1) | flow::map([first](int next) { return std::pair{first, next}; });
  };
  EXPECT_EQ((range(0, 5) | flow::flat_map_merge(16, with_next) | sink::to_vector()).run(rt).get(),
            (Pairs{{0, 0}, {1, 0}, {2, 0}, {3, 0}, {4, 0}}));
}

Flow<int, int> merging(int breadth, std::function<Source<int>(int)> inner) {
  return flow::flat_map_merge(breadth, std::move(inner));
}

/// For each element x, the next `count` as x * 1000 + y.
Flow<int, int> with_following(const Source<int>& events, int count, int breadth = 16,
                              const Flow<int, int>& via = flow::take(1000)) {
  return merging(breadth, [=](int x) -> Source<int> {
    return events | via | flow::take(count) | flow::map([x](int y) { return x * 1000 + y; });
  });
}

Ints ask(Engine& engine, int count, const HotOptions& options, const Query& query) {
  const auto events = publish(range(0, count), options);
  const auto answer = (query(events.source()) | Sink<int, Future<Ints>>{sink::to_vector()}).run(engine);
  events.connect(engine);
  return answer.get();
}

/// What `with_following(3)` gives: each element goes to its subscribers in the order in which they joined.
Ints next_three(int count) {
  Ints expected;
  for (int y = 1; y < count; ++y) {
    for (int x = std::max(0, y - 3); x < y; ++x) expected.push_back(x * 1000 + y);
  }
  return expected;
}

TEST(Lockstep, ASubscriptionMadeAtNStartsAtNPlusOneWhateverTheBufferAndTiming) {
  Runtime rt;
  for (const int buffer : {1, 2, 7, 1024}) {
    for (int run = 0; run < 10; ++run) {
      ASSERT_EQ(ask(rt, 200, {.buffer = buffer}, [](const auto& e) { return e | with_following(e, 3); }),
                next_three(200));
    }
  }
}

TEST(Lockstep, SoDoesOneInAnotherActor) {
  Runtime rt;
  Ints seen = ask(rt, 200, {.buffer = 8},
                  [](const auto& e) { return e | with_following(e, 3, 200, flow::boundary()); });
  Ints expected = next_three(200);
  std::ranges::sort(seen);
  std::ranges::sort(expected);
  EXPECT_EQ(seen, expected);
}

using Locksteps = StreamTest;

TEST_F(Locksteps, NothingIsLostUnderAnyPatternOfDemand) {
  std::mt19937 random{5};
  for (int round = 0; round < 50; ++round) {
    const auto events = publish(range(0, 20), {.buffer = 1 + random() % 8});
    const Source<int> e = events.source();
    auto out = probe(e | with_following(e, 3));
    events.connect(rt);
    Ints expected = next_three(20);
    Ints seen;
    while (seen.size() < expected.size()) {
      const std::size_t wanted = std::min<std::size_t>(1 + random() % 4, expected.size() - seen.size());
      out.request(wanted);
      for (std::size_t i = 0; i < wanted; ++i) seen.push_back(out.next());
    }
    out.request(1).expect_complete();
    std::ranges::sort(seen);
    std::ranges::sort(expected);
    ASSERT_EQ(seen, expected);
  }
}

TEST_F(Locksteps, OneMadeFromAnElementThatWasHeldStartsAfterThatElement) {
  const Flow<int, int> twice = flow::map_concat([](int x) { return Ints{x, x}; });
  EXPECT_EQ(ask(rt, 3, {}, [&](const auto& e) { return e | twice | with_following(e, 1, 1); }),
            (Ints{1, 1, 1002, 1002}));
}

TEST_F(Locksteps, AReplayBeginsThatFarBeforeTheElementInHand) {
  Ints seen = ask(rt, 4, {.replay = 2}, [](const auto& e) { return e | with_following(e, 3); });
  std::ranges::sort(seen);
  EXPECT_EQ(seen, (Ints{0, 1, 2, 1000, 1001, 1002, 2001, 2002, 2003, 3002, 3003}));
}

TEST_F(Locksteps, ASharedSourceThatHasEndedIsNotRestartedByThoseStillReadingIt) {
  const Source<int> e = share(range(0, 6));
  EXPECT_EQ(collect(e | with_following(e, 3)), next_three(6));
}

TEST(Lockstep, AFullFlatMapMergeThatWaitsOnItsOwnSourceFailsAndPointsToJoinByKey) {
  Runtime rt;
  try {
    ask(rt, 5000, {}, [](const auto& e) { return e | with_following(e, 100, 4); });
    ADD_FAILURE() << "it completed";
  } catch (const Deadlock& error) {
    EXPECT_NE(std::string_view{error.what()}.find("join_by_key"), std::string_view::npos) << error.what();
  }
  rt.wait();
}

/// Adds each element to the one `distance` later. `lagging` and `leading` follow the two subscribers.
Source<int> with_later(const Source<int>& events, int distance, const Flow<int, int>& lagging,
                       const Flow<int, int>& leading) {
  return events | lagging | flow::zip_with(events | leading | flow::drop(distance), std::plus{});
}

TEST(Lockstep, SubscribersThatWaitForEachOtherFailAsADeadlockAcrossActorsAndBesideATimer) {
  Runtime rt;
  const Flow<int, int> fused = flow::map(std::identity{});
  const Flow<int, int> apart = flow::boundary({.buffer = 2});
  const Source<int> now_and_then = source::tick(1h) | flow::map([](const auto& /*tick*/) { return 0; });
  for (const Flow<int, int>& lagging : {fused, apart}) {
    for (const Flow<int, int>& leading : {fused, apart}) {
      const auto stuck = [&](const auto& e) {
        return with_later(e, 100, lagging, leading) | flow::merge(now_and_then);
      };
      EXPECT_THROW(ask(rt, 500, {.buffer = 8}, stuck), Deadlock);
      const auto cured = [&](const auto& e) {
        return with_later(e, 100, flow::buffer(100) | lagging, leading);
      };
      EXPECT_EQ(ask(rt, 500, {.buffer = 8}, cured).size(), 400U);
    }
  }
}

TEST(Lockstep, ASubscriberThatIsOnlySlowIsNoDeadlock) {
  Runtime rt;
  const Flow<int, int> slowly = flow::throttle(1, 120ms);
  for (const Flow<int, int>& leading : {Flow<int, int>{flow::buffer(9)}, Flow<int, int>{flow::boundary()}}) {
    EXPECT_EQ(ask(rt, 5, {.buffer = 1}, [&](const auto& e) { return with_later(e, 0, slowly, leading); }),
              (Ints{0, 2, 4, 6, 8}));
  }
}

TEST_F(Locksteps, AFullFlatMapMergeThatTheNextElementFreesGoesOn) {
  EXPECT_EQ(ask(rt, 4, {}, [](const auto& e) { return e | with_following(e, 1, 1); }), (Ints{1, 1002, 2003}));
}

}  // namespace
}  // namespace penstock::lockstep_test
