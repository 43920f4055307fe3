#include <support/stream_test.hpp>

#include <limits>
#include <list>
#include <memory>
#include <ranges>
#include <sstream>

namespace penstock::basics_test {
namespace {

using Iota = StreamTest;

TEST_F(Iota, CountsUpToTheEdgeOfItsType) {
  constexpr int top = std::numeric_limits<int>::max();
  EXPECT_EQ(collect(range(top - 2, top)), (Ints{top - 2, top - 1}));
  EXPECT_EQ(collect(range(5, 1)), Ints{});
  EXPECT_THROW(source::iota(-1, std::size_t{3}), std::invalid_argument);
  EXPECT_THROW(source::iota<std::int8_t>(0, 300), std::invalid_argument);
}

using From = StreamTest;

TEST_F(From, RunsAContainerAgainAndAgain) {
  const auto words = source::from(std::list<std::string>{std::string(30, 'a'), "b"});
  EXPECT_EQ(collect(words), (std::vector<std::string>{std::string(30, 'a'), "b"}));
  EXPECT_EQ(collect(words).at(0).size(), 30U);
}

TEST_F(From, ReadsASinglePassRangeOnlyOnDemand) {
  std::istringstream text{"1 2 3 4"};
  EXPECT_EQ(collect(source::from(std::views::istream<int>(text)) | flow::take(2)), (Ints{1, 2}));
  int rest = 0;
  text >> rest;
  EXPECT_EQ(rest, 3);
}

TEST_F(From, GivesMoveOnlyElementsAwayOnce) {
  std::vector<std::unique_ptr<int>> owned;
  owned.push_back(std::make_unique<int>(7));
  const auto once = source::from(std::move(owned));
  EXPECT_EQ(*collect(once).at(0), 7);
  EXPECT_THROW(collect(once), Error);
}

using Ended = StreamTest;

TEST_F(Ended, SourcesNeedNoDemand) {
  probe(source::empty<int>()).expect_complete();
  probe(failing()).expect_failure<Boom>();
  probe(source::single(1)).expect_nothing().request(1).expect(1).expect_complete();
}

using Tick = StreamTest;

TEST_F(Tick, KeepsToItsGridAndDoesNotBurstAfterAStall) {
  auto out = probe(source::tick(10ms));
  out.request(1).expect_nothing();
  clock.advance(55ms);
  out.expect(0).request(9).expect(1).expect_nothing();
  clock.advance(4ms);
  out.expect_nothing();
  clock.advance(1ms);
  out.expect(2).expect_nothing();
}

TEST_F(Tick, AnHourOfThemEndsOnTheHour) {
  EXPECT_EQ((source::tick(1s) | flow::take(3600) | sink::last()).run(rt).get(), 3599);
  EXPECT_EQ(clock.elapsed(), 1h);
}

using Repeat = StreamTest;

TEST_F(Repeat, RunsItsSourceTheGivenNumberOfTimes) {
  EXPECT_EQ(collect(repeat(range(1, 3), 2)), (Ints{1, 2, 1, 2}));
  EXPECT_EQ(collect(repeat(range(1, 3), 0)), Ints{});
  EXPECT_EQ(collect(repeat(range(1, 3).async()) | flow::take(5)), (Ints{1, 2, 1, 2, 1}));
  EXPECT_THROW(collect(repeat(failing())), Boom);
}

TEST_F(Repeat, AMillionRoundsUseNoStack) {
  EXPECT_EQ((repeat(source::single(1), 1'000'000) | sink::count()).run(rt).get(), 1'000'000U);
}

TEST_F(Repeat, OfNothingCanStillBeCancelled) {
  auto done = (repeat(ints({})) | sink::ignore()).run(rt);
  EXPECT_FALSE(done.wait_for(2ms));
  done.cancel();
  EXPECT_THROW(done.get(), Cancelled);
}

using Retry = StreamTest;

TEST_F(Retry, WaitsBetweenAttemptsAndEndsWithTheLastError) {
  int attempt = 0;
  const Source<int> flaky = ints({1}) | flow::map([&](int) -> int { throw Boom{std::to_string(++attempt)}; });
  auto out = probe(retry(flaky, {.attempts = 3, .backoff = 10ms}));
  out.request(1);
  clock.advance(19ms);
  out.expect_nothing();
  clock.advance(1ms);
  out.expect_failure<Boom>("3");
}

TEST_F(Retry, CompletesWithTheFirstAttemptThatDoes) {
  int calls = 0;
  const Source<int> flaky = range(1, 3) | flow::map([&](int x) { return ++calls == 2 ? throw Boom{} : x; });
  EXPECT_EQ(collect(retry(flaky)), (Ints{1, 1, 2}));
}

}  // namespace
}  // namespace penstock::basics_test
