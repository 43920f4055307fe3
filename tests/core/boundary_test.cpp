#include <support/stream_test.hpp>

#include <atomic>
#include <numeric>
#include <set>

namespace penstock::boundary_test {
namespace {

using Boundary = StreamTest;

TEST_F(Boundary, ReadsAheadByItsBufferAndNoFurther) {
  for (const int buffer : {1, 2, 7, 64, 1000}) {
    int made = 0;
    auto out = probe(range(0, 1'000'000) | flow::map([&](int x) { return ++made, x; }) |
                     flow::boundary({.buffer = buffer}));
    out.expect_nothing();
    EXPECT_EQ(made, buffer);
    out.request(3).expect_all({0, 1, 2}).expect_nothing();
    EXPECT_EQ(made, buffer + 3);
  }
}

TEST_F(Boundary, StaysBoundedWhenAnEndlessSourceMeetsAStalledSink) {
  std::size_t made = 0;
  auto out = probe(repeat(range(0, 1000)) | flow::map([&](int x) { return ++made, x; }) | flow::boundary());
  out.request(200'000).received();
  EXPECT_GT(made, 201'000U) << "the window did not grow";
  EXPECT_LE(made, 200'000U + 65'536U);
}

TEST_F(Boundary, IsBoundedInBytesToo) {
  std::size_t made = 0;
  const auto megabytes = range(0, 1000) | flow::map([&](int) { return ++made, std::string(1U << 20U, 'x'); });
  auto out =
      probe(megabytes | flow::boundary() | flow::map([](const std::string& text) { return text.size(); }));
  out.request(50).received();
  EXPECT_EQ(made, 54U);
}

TEST_F(Boundary, AFailureComesAfterTheElementsBeforeIt) {
  auto out = probe(range(1, 9) | throw_on(4) | flow::boundary());
  out.expect_nothing().request(3).expect_all({1, 2, 3}).expect_failure<Boom>();
}

TEST_F(Boundary, AsyncGivesEachPartAnActorAndNeighboursShareABoundary) {
  std::set<std::uint64_t> actors;
  const Flow<int, int> note = flow::map([&](int x) { return actors.insert(current_actor()), x; });
  const auto count = [&](const Source<int>& stream) {
    actors.clear();
    collect(stream | note);
    return actors.size();
  };
  const Source<int> start = ints({1}) | note;
  EXPECT_EQ(count(start | note), 1U);
  EXPECT_EQ(count(start | flow::boundary()), 2U);
  EXPECT_EQ(count(start | note.async()), 3U);
  EXPECT_EQ(count(start | note.async() | note.async()), 4U);
  EXPECT_EQ(*actors.rbegin() - *actors.begin(), 3U) << "an actor with nothing in it";
}

TEST(BoundaryOnVirtualTime, ActorsTakeTheSameTurnsHoweverSlowTheirSteps) {
  const auto turns = [](Duration each_step) {
    testkit::VirtualRuntime rt;
    std::string order;
    const auto note = [&](char side) -> Flow<int, int> {
      return flow::map(
          [&order, side, each_step](int x) { return detail::spin_for(each_step), order += side, x; });
    };
    (range(0, 40) | note('a') | flow::boundary() | note('b') | sink::ignore()).run(rt).get();
    return order;
  };
  EXPECT_EQ(turns(100us), turns(0us));
}

TEST(BoundaryOnThreads, DeliversAnElementWhileItsProducerBlocks) {
  Runtime rt{{.threads = 2}};
  constexpr int count = 60'000;
  std::atomic<int> seen{0};
  int in_time = 0;
  const auto wait_now_and_then = flow::map([&](int x) {
    if (x % 1000 == 999 && eventually([&] { return seen == x; })) ++in_time;
    return x;
  });
  (range(0, count) | wait_now_and_then | flow::boundary() | sink::for_each([&](int) { ++seen; }))
      .run(rt)
      .get();
  EXPECT_EQ(in_time, count / 1000);
}

TEST(BoundaryOnThreads, KeepsOrderAtFullSpeed) {
  Runtime rt{{.threads = 2}};
  const auto in_order = sink::fold(0, [](int expected, int x) { return x == expected ? x + 1 : -1'000'000; });
  EXPECT_EQ((range(0, 300'000) | flow::boundary() | flow::boundary() | in_order).run(rt).get(), 300'000);
}

}  // namespace
}  // namespace penstock::boundary_test
