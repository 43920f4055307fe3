#include <penstock/flow/debounce.hpp>
#include <penstock/flow/delay.hpp>
#include <penstock/flow/grouped_within.hpp>
#include <penstock/flow/map_blocking.hpp>
#include <penstock/flow/recover.hpp>
#include <penstock/flow/throttle.hpp>
#include <penstock/flow/timeout.hpp>
#include <penstock/flow/timestamp.hpp>
#include <penstock/format/apache.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/zip.hpp>
#include <penstock/hot/past_then_live.hpp>
#include <penstock/hot/playback.hpp>
#include <penstock/hot/subject.hpp>
#include <penstock/hot/window_by_time.hpp>
#include <penstock/io/file.hpp>
#include <support/scratch.hpp>
#include <support/shared_data.hpp>
#include <support/stream_test.hpp>

#include <gmock/gmock.h>

#include <random>

namespace penstock::playback_test {
namespace {

using testing::HasSubstr;
using Query = Flow<int, int>;

// An event is its own time, in seconds.
Duration seconds(int event) { return event * 1s; }
int second_of(TimePoint time) { return static_cast<int>(time.time_since_epoch() / 1s); }

Query own_time() {
  return flow::timestamp() | flow::map([](std::pair<int, TimePoint> x) { return second_of(x.second); });
}
/// Each element, followed by the time at which it came.
Query with_times() {
  return flow::timestamp() | flow::map_concat([](std::pair<int, TimePoint> x) {
           return Ints{x.first, second_of(x.second)};
         });
}
Query counts(Windows windows) {
  return flow::window_by_time(windows, 0, [](int n, int /*event*/) { return n + 1; }) |
         flow::map([](Window<int> window) { return window.value; });
}
Query nothing() { return flow::map(std::identity{}); }
Query boundary() { return nothing().async(); }

Future<Ints> gather(const Source<int>& source, Engine& engine) {
  return (source | Sink<int, Future<Ints>>{sink::to_vector()}).run(engine);
}
Source<int> events(Playback& playback) { return playback.get<int>(); }
void add(Playback& playback, const Source<int>& input, const InputOptions& options = {}) {
  playback.add(input, seconds, options);
}
Query failure_as_minus_one() {
  return flow::recover([](const std::exception& /*error*/) { return -1; });
}

Ints live(const Ints& log, const Query& query) {
  testkit::VirtualRuntime rt;
  const Subject<int> subject;
  const auto result = gather(subject.source() | query, rt);
  for (const int event : log) {
    rt.clock().advance(seconds(event) - rt.clock().elapsed());
    subject.push(event);
  }
  rt.settle();
  subject.complete();
  return result.get();
}

TEST(Playback, GivesOnALogWhatAQueryGaveLiveFusedOrAsync) {
  std::minstd_rand random{5};
  Ints log{0};
  while (log.size() < 200)
    log.push_back(log.back() + static_cast<int>(random() % 8 == 0 ? random() % 40 : random() % 3));
  const std::vector<Query> queries{
      nothing(),
      flow::sample(7s),
      flow::debounce(2s),
      flow::throttle_first(5s),
      flow::throttle(1, 4s),
      flow::delay(9s),
      flow::grouped_within(5, 6s) | flow::map([](const Ints& group) { return group.back(); }),
      flow::idle_timeout(30s) | failure_as_minus_one(),
      counts(Windows::sliding(10s, 5s)),
      counts(Windows::session(3s))};

  Runtime rt;
  Playback playback{rt};
  add(playback, ints(log).async());
  std::vector<std::pair<Future<Ints>, Future<Ints>>> results;
  results.reserve(queries.size());
  for (const Query& query : queries) {
    results.emplace_back(gather(events(playback) | query | with_times(), playback),
                         gather(events(playback) | query.async() | with_times(), playback));
  }
  EXPECT_EQ(playback.run().get(), log.size());
  for (std::size_t i = 0; i < queries.size(); ++i) {
    const Ints expected = live(log, queries[i] | with_times());
    ASSERT_GT(expected.size(), 10U) << i;
    EXPECT_EQ(results[i].first.get(), expected) << "fused query " << i;
    EXPECT_EQ(results[i].second.get(), expected) << "async query " << i;
  }
}

TEST(Playback, WindowsAreHalfOpenAcrossAGap) {
  const Ints log{0, 299, 300, 300, 599, 600, 600 + 19 * 60, 1800};
  const Query query = counts(Windows::tumbling(5min)) | with_times();
  const Ints expected{2, 300, 3, 600, 1, 900, 1, 1800, 1, 1800};
  EXPECT_EQ(live(log, query), expected);
  Runtime rt;
  Playback playback{rt};
  add(playback, ints(log));
  const auto fused = gather(events(playback) | query, playback);
  const auto async = gather(events(playback) | query.async(), playback);
  playback.run();
  EXPECT_EQ(fused.get(), expected);
  EXPECT_EQ(async.get(), expected);
}

TEST(Playback, TwoHaveSeparateClocks) {
  Runtime rt;
  Playback early{rt};
  Playback late{rt};
  add(early, range(0, 2000));
  add(late, range(1'000'000, 1'002'000));
  const auto early_times = gather(events(early) | boundary() | own_time(), early);
  const auto late_times = gather(events(late) | boundary() | own_time(), late);
  early.run();
  late.run();
  EXPECT_EQ(early_times.get(), gather(range(0, 2000), rt).get());
  EXPECT_EQ(late_times.get(), gather(range(1'000'000, 1'002'000), rt).get());
}

TEST(Playback, BlockingWorkTakesNoEventTime) {
  Runtime rt;
  Playback playback{rt};
  add(playback, range(0, 200));
  const auto times =
      gather(events(playback) | flow::map_blocking(1, [](int x) { return x; }) | own_time(), playback);
  playback.run();
  EXPECT_EQ(times.get(), gather(range(0, 200), rt).get());
}

TEST(Playback, ReadsAFileOnceForTenQueries) {
  std::string text;
  for (int i = 0; i < 5000; ++i) text += std::to_string(i) + '\n';
  const Scratch scratch;
  Runtime rt;
  Playback playback{rt};
  std::size_t bytes = 0;
  add(playback, file::read(scratch.write("log", text), {.chunk_size = 1000}) | flow::map([&](Bytes chunk) {
                  bytes += chunk.size();
                  return chunk;
                }) | framing::lines() |
                    flow::map([](const Bytes& line) { return std::stoi(std::string{line.view()}); }));
  std::vector<Future<Ints>> results;
  while (results.size() < 10) results.push_back(gather(events(playback), playback));
  playback.run().get();
  EXPECT_EQ(bytes, text.size());
  for (const auto& result : results) EXPECT_EQ(result.get().size(), 5000U);
}

TEST(Playback, GoesFromThePastToLiveWithEachNumberOnce) {
  Runtime rt;
  const Subject<int> subject{{.buffer = 16}};
  Playback playback{rt};
  add(playback, source::past_then_live(range(1, 1001), Source<int>{subject.source()}, std::identity{}));
  const auto all = gather(events(playback), playback);
  playback.run();
  for (int number = 995; number <= 2000; ++number) subject.push(number);  // the first few are in the past too
  subject.complete();
  EXPECT_EQ(all.get(), gather(range(1, 2001), rt).get());
}

class PlaybackOf : public StreamTest {
 protected:
  /// What `query` makes of all the events.
  Ints play(const Query& query) {
    const auto result = gather(events(playback) | query, playback);
    playback.run().get();
    return result.get();
  }
  /// Keeps what `query` has emitted so far in `seen`.
  void watch(Playback& watched, const Query& query) {
    (events(watched) | query | sink::for_each([this](int x) { seen.push_back(x); })).run(watched);
    watched.run();
    rt.settle();
  }

  Ints seen;
  Playback playback{rt};
};

TEST_F(PlaybackOf, SeveralInputsIsInTheOrderOfTimeAndThenOfInputs) {
  for (const Ints& input : {Ints{10, 30, 31, 90}, Ints{}, Ints{2, 32, 33, 44, 55}, Ints{36, 47}}) {
    playback.add(ints(input), [](int x) { return x / 10 * 1s; });
  }
  EXPECT_EQ(play(nothing()), (Ints{2, 10, 30, 31, 32, 33, 36, 44, 47, 55, 90}));
}

TEST_F(PlaybackOf, ManyInputsThatOverlapIsInOrderToo) {
  std::minstd_rand random{9};
  std::vector<Ints> inputs(40);
  for (int event = 0; event < 2000; ++event) inputs[random() % inputs.size()].push_back(event);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    add(playback, i % 2 == 0 ? ints(inputs[i]) : Source<int>{ints(inputs[i]) | boundary()});
  }
  EXPECT_EQ(play(nothing()), collect(range(0, 2000)));
}

TEST_F(PlaybackOf, SeveralTypesGivesEachToItsOwnSubscribers) {
  using Either = std::variant<int, char>;
  playback.add(source::from(std::vector<Either>{1, '\2', '\3', 5}),
               [](Either event) { return std::visit(seconds, event); });
  add(playback, ints({4}));
  const Source<int> chars = playback.get<char>() | flow::map([](char c) { return -c; });
  const auto both = gather(events(playback) | flow::merge(chars), playback);
  const auto none = gather(playback.get<long>() | flow::map([](long) { return 0; }), playback);
  EXPECT_EQ(play(nothing()), (Ints{1, 4, 5}));
  EXPECT_EQ(both.get(), (Ints{1, -2, -3, 4, 5}));
  EXPECT_THAT(describe(none.error()), HasSubstr("no input of the playback has the type"));
}

TEST_F(PlaybackOf, AnEventStartsASubscriptionMadeByItAtTheNext) {
  add(playback, range(0, 5));
  EXPECT_EQ(
      play(flow::flat_map_merge(16, [this](int) { return Source<int>{events(playback) | flow::take(1)}; })),
      (Ints{1, 2, 3, 4}));
}

TEST_F(PlaybackOf, AnEndlessInputEndsWithItsQueries) {
  add(playback, range(0, 2'000'000'000));
  EXPECT_EQ(play(flow::take(3)), (Ints{0, 1, 2}));
}

TEST_F(PlaybackOf, AFailingInputFailsTheQueriesAfterItsEvents) {
  add(playback, range(0, 9) | throw_on(3));
  const auto result = gather(events(playback) | failure_as_minus_one(), playback);
  EXPECT_THROW(playback.run().get(), Boom);
  EXPECT_EQ(result.get(), (Ints{0, 1, 2, -1}));
}

TEST_F(PlaybackOf, AFailingQueryLeavesTheOthers) {
  add(playback, range(0, 4));
  const auto failed = gather(events(playback) | throw_on(1), playback);
  EXPECT_EQ(play(nothing()), (Ints{0, 1, 2, 3}));
  EXPECT_THROW(failed.get(), Boom);
}

TEST_F(PlaybackOf, ALateEventFailsByDefault) {
  add(playback, ints({1, 9, 6}), {.disorder = 0s});
  const auto result = gather(events(playback), playback);
  EXPECT_THAT(describe(playback.run().error()), HasSubstr("3 s late"));
  EXPECT_THROW(result.get(), LateEvent);
}

TEST_F(PlaybackOf, LateEventsThatPassSeeAClockThatHasNotGoneBack) {
  const Tally late;
  add(playback, ints({2, 1, 9, 20, 3, 21}), {.disorder = 2s, .late = Late::pass(late)});
  EXPECT_EQ(play(with_times()), (Ints{1, 1, 2, 2, 9, 9, 3, 9, 20, 20, 21, 21}));
  EXPECT_EQ(late.count(), 1U);
}

TEST_F(PlaybackOf, AQueryThatFallsBehindHoldsTheInputBack) {
  Playback small{rt, {.buffer = 2}};
  add(small, ints({0, 0, 0, 0, 0, 0, 1}));
  const auto slow = gather(events(small) | flow::throttle(1, 10s) | own_time(), small);
  const auto fast = gather(events(small) | own_time(), small);
  small.run().get();
  EXPECT_EQ(slow.get(), (Ints{0, 10, 20, 30, 40, 50, 60}));
  EXPECT_EQ(fast.get(), (Ints{0, 0, 0, 0, 10, 20, 30}));
}

TEST_F(PlaybackOf, AQueryThatWaitsForTheOutsideKeepsTheClockToRealTime) {
  add(playback, ints({0, 100, 200}));
  const Subject<int> permits;
  watch(playback, flow::zip(Source<int>{permits.source()}) |
                      flow::map([](std::pair<int, int> x) { return x.first; }) | own_time());
  clock.advance(5s);
  EXPECT_LE(playback.clock().now(), event_time(100s));
  for (int i = 0; i < 3; ++i) permits.push(0);
  rt.settle();
  EXPECT_EQ(seen.size(), 3U);
}

TEST_F(PlaybackOf, AQueryThatCanNeverCatchUpFailsItAlone) {
  add(playback, range(0, 2000));
  playback.add(source::single('x'), [](char) { return 1h; });
  const Source<int> last = playback.get<char>() | flow::map([](char) { return 0; });
  const auto stuck =
      gather(events(playback) | flow::zip(last) | flow::map([](std::pair<int, int> x) { return x.first; }),
             playback);
  EXPECT_EQ(play(nothing()).size(), 2000U);
  EXPECT_THROW(stuck.get(), Deadlock);
}

TEST_F(PlaybackOf, ALogCanBePaced) {
  Playback paced{rt, {.speed = 10}};
  add(paced, ints({100, 120, 200}));
  watch(paced, flow::debounce(30s));
  clock.advance(5s - 1ns);
  EXPECT_EQ(seen, Ints{});
  clock.advance(1ns);
  EXPECT_EQ(seen, Ints{120});
  clock.advance(5s);
  EXPECT_EQ(seen, (Ints{120, 200}));
}

TEST_F(PlaybackOf, ASilentInputHoldsABusyOneBackOnlyForItsIdleTime) {
  const Subject<int> silent;
  const Tally late;
  int read = 0;
  add(playback, range(1, 1000) | flow::map([&](int x) { return read = x; }));
  add(playback, silent.source(), {.late = Late::skip(late), .idle = 2s});
  watch(playback, nothing());
  clock.advance(2s - 1ns);
  EXPECT_EQ(seen, Ints{});
  EXPECT_EQ(read, 1);
  clock.advance(1ns);
  EXPECT_EQ(seen.size(), 999U);
  silent.push(500);
  silent.push(1000);
  rt.settle();
  EXPECT_EQ(seen.size(), 1000U);
  EXPECT_EQ(late.first(), "an event is 499 s late");
}

TEST_F(PlaybackOf, ASilentInputLetsTimersRunAtRealSpeed) {
  const Subject<int> subject;
  add(playback, subject.source(), {.idle = 1s});
  watch(playback, flow::debounce(5s) | with_times());
  subject.push(100);
  clock.advance(6s - 1ns);
  EXPECT_EQ(seen, Ints{});
  clock.advance(1ns);
  EXPECT_EQ(seen, (Ints{100, 105}));
}

TEST_F(PlaybackOf, ALiveInputEndsAtShutdown) {
  const Subject<int> subject;
  add(playback, subject.source());
  const auto result = gather(events(playback), playback);
  playback.run();
  subject.push(1);
  EXPECT_TRUE(rt.shutdown(1s));
  EXPECT_EQ(result.get(), Ints{1});
}

TEST_F(PlaybackOf, ALogCutShortDoesNotPassForWhole) {
  add(playback, range(0, 2'000'000'000));
  const auto result = gather(events(playback), playback);
  playback.run();
  rt.shutdown(1s);
  EXPECT_THROW(result.get(), Aborted);
}

using PastThenLive = StreamTest;

TEST_F(PastThenLive, APastThatShutdownCutsShortIsNotFollowedByWhatIsLive) {
  const Subject<int> subject;
  const Source<int> past = range(1, 100) | flow::throttle(1, 1s);
  Ints seen;
  const Sink<int, Future<void>> keep =
      sink::for_each(std::function<void(int)>{[&](int x) { seen.push_back(x); }});
  const auto ended =
      (Source<int>{source::past_then_live(past, Source<int>{subject.source()}, std::identity{})} | keep)
          .run(rt);
  subject.push(100);
  clock.advance(3s);
  rt.shutdown(10s);
  EXPECT_THROW(ended.get(), Aborted);
  EXPECT_EQ(seen.back(), std::ssize(seen));
}

TEST_F(PlaybackOf, AnythingRefusesMisuse) {
  EXPECT_THROW((Playback{rt, {.speed = 0}}), std::invalid_argument);
  EXPECT_THROW((Playback{rt, {.buffer = 0}}), std::invalid_argument);
  EXPECT_THROW(add(playback, ints({}), {.disorder = -1ns}), std::invalid_argument);
  EXPECT_THROW(add(playback, ints({}), {.idle = 0ns}), std::invalid_argument);
  EXPECT_THROW(gather(events(playback), rt), Error);
  add(playback, ints({}));
  EXPECT_EQ(play(nothing()), Ints{});
  EXPECT_THROW(playback.run(), Error);
  EXPECT_THROW(add(playback, ints({})), Error);
  EXPECT_THROW(gather(events(playback), playback).get(), Aborted);
}

TEST(Playback, CancellingOrDestroyingItAbortsTheQueries) {
  Runtime rt;
  for (int round = 0; round < 90; ++round) {
    std::optional<Playback> playback{std::in_place, rt};
    add(*playback, range(0, 2'000'000'000));
    const auto result = gather(events(*playback) | flow::debounce(1h).async(), *playback);
    if (round % 3 == 0) playback->run().cancel();
    if (round % 3 == 1) playback->run();
    if (round % 3 != 0) playback.reset();
    EXPECT_THROW(result.get(), Aborted);
  }
}

TEST_F(PlaybackOf, ARealAccessLogCountsHoursOrReportsLateLines) {
  SKIP_WITHOUT_SHARED_DATA();
  const Source<int> log = file::read(shared_data / "access/apache-combined.log") | format::apache() |
                          flow::map([](const auto& entry) { return second_of(event_time(entry.time)); });
  add(playback, log, {.disorder = 60s});
  EXPECT_EQ(play(counts(Windows::tumbling(1h))), (Ints{74, 111, 115, 118, 120, 125, 37}));

  Playback strict{rt};
  const Tally late;
  add(strict, log, {.late = Late::pass(late)});
  const auto times = gather(events(strict) | own_time(), strict);
  EXPECT_EQ(strict.run().get(), 700U);
  EXPECT_EQ(late.count(), 654U);
  EXPECT_TRUE(std::ranges::is_sorted(times.get()));
}

}  // namespace
}  // namespace penstock::playback_test
