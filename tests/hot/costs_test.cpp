// What an element costs in copies and in allocations.
#include <penstock/graph/flat_map.hpp>
#include <penstock/hot/broadcast_hub.hpp>
#include <penstock/hot/join_by_key.hpp>
#include <penstock/hot/merge_hub.hpp>
#include <penstock/hot/partition_hub.hpp>
#include <penstock/hot/past_then_live.hpp>
#include <penstock/hot/playback.hpp>
#include <penstock/hot/share.hpp>
#include <penstock/hot/subject.hpp>
#include <penstock/hot/window_by_time.hpp>
#include <support/allocations.hpp>
#include <support/stream_test.hpp>

#include <functional>

namespace penstock::costs_test {
namespace {

/// It is null once it has been moved from, and each copy shows in the count of its owners.
using Token = std::shared_ptr<int>;

class HubCopies : public StreamTest {
 protected:
  void push(int count) {
    for (int x = 0; x < count; ++x) subject.push(std::make_shared<int>(x));
  }
  /// Each number, and 100 for each other copy of it that exists as it arrives.
  Source<int> seen() {
    return subject.source() | flow::map([](const Token& token) {
             return token ? *token + 100 * static_cast<int>(token.use_count() - 1) : -1;
           });
  }

  Subject<Token> subject;
};

TEST_F(HubCopies, TheLastSubscriberToReadAnElementTakesIt) {
  auto first = probe(seen());
  auto second = probe(seen());
  push(4);
  first.request(2).expect_all({100, 101});
  second.request(4).expect_all({0, 1, 102, 103});
  for (const int x : {2, 3}) EXPECT_EQ(first.request(1).next() % 100, x);
}

TEST_F(HubCopies, OneThatIsKeptForReplayIsNotTaken) {
  subject = Subject<Token>{{.replay = 2}};
  auto first = probe(seen());
  push(2);
  first.request(2).expect_all({100, 101});
  probe(seen()).request(2).expect_all({100, 101});
}

TEST_F(HubCopies, NorIsOneThatASubscriberMadeOnTheWayNeeds) {
  const Flow<int, int> followers =
      flow::flat_map_merge(16, std::function<Source<int>(int)>{[this](int) {
                             return seen() | flow::boundary() | Flow<int, int>{flow::take(1)};
                           }});
  auto out = probe(seen() | followers);
  push(4);
  subject.complete();
  out.request(9);
  for (int x = 1; x < 4; ++x) EXPECT_EQ(out.next() % 100, x);
  out.expect_complete();
}

class HotAllocations : public StreamTest {
 protected:
  void SetUp() override {
    if (!counts_allocations) GTEST_SKIP() << "allocations cannot be counted here";
  }

  /// For 2,000 more elements in the source that `run` is given.
  long further(const std::function<void(const Source<int>&)>& run) {
    const auto cost = [&](int count) {
      const long before = allocations;
      run(range(0, count));
      rt.settle();
      return allocations - before;
    };
    cost(1000);
    const long few = cost(1000);
    return cost(3000) - few;
  }
  long further_played(const Flow<int, int>& query) {
    return further([&](const Source<int>& input) {
      Playback playback{rt};
      playback.add(input, std::function{[](int x) { return (x ^ 1) * 1s; }}, {.disorder = 9s});
      const auto ended = (playback.get<int>() | query | ignore).run(playback);
      playback.run().get();
      ended.get();
    });
  }

  const Sink<int, Future<void>> ignore = sink::ignore();
};

TEST_F(HotAllocations, NoneInASubject) {
  EXPECT_EQ(further([&](const Source<int>& input) {
              const Subject<int> subject{{.buffer = 4, .replay = 2}};
              for (int i = 0; i < 3; ++i) (Source<int>{subject.source()} | ignore).run(rt);
              (Source<int, DropCount>{subject.conflated()} | ignore).run(rt);
              (input | Sink<int, Future<void>>{subject.sink()}).run(rt).get();
              for (int x = 0; x < 9; ++x) subject.push(x);
              subject.complete();
            }),
            0);
}

TEST_F(HotAllocations, NoneInHubs) {
  using ToHub = Sink<int, Source<int>>;
  const auto by_turns = [](std::size_t consumers, int x) { return x % static_cast<int>(consumers); };
  const ToHub partition = sink::partition_hub(std::function<int(std::size_t, int)>{by_turns}, {.buffer = 4});
  const ToHub broadcast = sink::broadcast_hub({.buffer = 4});
  EXPECT_EQ(further([&](const Source<int>& input) {
              const auto [merge, all] =
                  (Source<int, MergeHub<int>>{source::merge_hub<int>(4)} | broadcast).run(rt);
              const Source<int> parts = (Source<int>{share(input, {.buffer = 4})} | partition).run(rt);
              for (int i = 0; i < 3; ++i) (parts | Sink<int, Future<void>>{merge.sink()}).run(rt);
              merge.drain();
              (Source<int>{source::past_then_live(range(0, 9), all, std::identity{})} | ignore).run(rt).get();
            }),
            0);
}

TEST_F(HotAllocations, NoneInAPlaybackThatReordersAndJoins) {
  EXPECT_EQ(further_played(flow::join_by_key([](int x) { return x % 2 == 0 ? x : x - 101; },
                                             [](int x) { return x % 2 == 0; }, {.timeout = 1h}) |
                           flow::map([](const Joined<int>& joined) { return joined.end.value_or(0); })),
            0);
}

TEST_F(HotAllocations, WindowsTakeNoMoreThanAnAlarmForEachEnd) {
  for (const Windows& windows : {Windows::sliding(200s, 100s), Windows::session(100s)}) {
    EXPECT_LE(further_played(flow::window_by_time(
                                 windows, [](int x) { return x / 100 * 2 + x % 2; }, 0, std::plus{}) |
                             flow::map([](Window<int, int> window) { return window.value; })),
              60);
  }
}

}  // namespace
}  // namespace penstock::costs_test
