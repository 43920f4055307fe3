// An input that fails, or that shutdown cuts short, must not move event time past what it had vouched for.

#include <penstock/flow/concat.hpp>
#include <penstock/flow/throttle.hpp>
#include <penstock/hot/by_key.hpp>
#include <penstock/hot/merge_by_time.hpp>
#include <penstock/hot/on_event_time.hpp>
#include <penstock/hot/playback.hpp>
#include <penstock/hot/reorder.hpp>
#include <support/durability.hpp>

namespace penstock::broken_input_test {
namespace {

using Step = Flow<int, int>;

// An event is its own time, in seconds.
Duration seconds(int event) { return event * 1s; }

/// The sum of each minute. A fold needs its events sorted.
Step sums() {
  return flow::window_by_time(Windows::tumbling(1min), 0, std::plus{}) | flow::map(&Window<int>::value);
}
/// The count of each minute. An aggregate takes events in any order.
Step counts() {
  return flow::window_by_time(Windows::tumbling(1min), agg::count()) |
         flow::map([](const auto& window) { return static_cast<int>(window.value); });
}
Step timed(const Step& step, Duration disorder) {
  return flow::on_event_time(seconds, step, {.disorder = disorder});
}
Step reordered(const Step& step) { return flow::reorder(seconds, 5s) | timed(step, 0s); }
Step sharded(const Step& step) {
  return flow::by_key(
      2, [](int /*event*/) { return 0; }, step);
}
/// Each way to sort, with what it gives for a first minute that has only the event 5.
std::vector<std::pair<Step, int>> sorting_steps() {
  return {{timed(sums(), 5s), 5},
          {timed(counts(), 5s), 1},
          {timed(sharded(sums()), 5s), 5},
          {timed(sharded(counts()), 5s), 1},
          {reordered(sums()), 5}};
}

/// The second minute lacks 118 until the last event has come.
Source<int> events() { return ints({5, 70, 122, 118}); }
Source<int> one_a_second(const Source<int>& source) { return source | flow::throttle(1, 1s, {.burst = 1}); }

class BrokenInput : public StreamTest {
 protected:
  Sink<int, Future<void>> keep() {
    seen.clear();
    return sink::for_each([this](int x) { seen.push_back(x); });
  }

  Ints seen;
};

TEST_F(BrokenInput, AFailureClosesOnlyTheWindowsBeforeTheWatermark) {
  for (const auto& [step, first] : sorting_steps()) {
    EXPECT_THROW((events() | throw_on(118) | step | keep()).run(rt).get(), Boom);
    EXPECT_EQ(seen, Ints{first});
  }
}

TEST_F(BrokenInput, SoDoesAShutdownThatCutsItShort) {
  for (const auto& [step, first] : sorting_steps()) {
    testkit::VirtualRuntime own;
    const auto done = (one_a_second(events()) | step | keep()).run(own);
    own.clock().advance(1500ms);
    own.shutdown(10s);
    EXPECT_THROW(done.get(), Aborted);
    EXPECT_EQ(seen, Ints{first});
  }
}

TEST_F(BrokenInput, AWindowThatIsSavedAtShutdownComesOutOnceAndWhole) {
  for (const Step& step : {timed(sums(), 5s), reordered(sums())}) {
    const NumberLog log;
    const SavesInMemory saves;
    const auto stream = log.source() | flow::map([](int i) { return Ints{5, 62, 58}.at(i); }) | step | keep();
    {
      testkit::VirtualRuntime first;
      log.extend_to(2);
      const auto stopped = stream.run(first, saves);
      first.settle();
      EXPECT_TRUE(first.shutdown(10s));
    }
    log.extend_to(3, true);
    stream.run(rt, saves).get();
    EXPECT_EQ(seen, (Ints{63, 62}));
  }
}

TEST_F(BrokenInput, WhatIsDueStillComesBeforeTheFailure) {
  for (const Step& step : {Step{flow::reorder(seconds, 5s)}, timed(flow::map(std::identity{}), 5s)}) {
    auto out = probe(ints({2, 1, 3, 9, 4}) | throw_on(4) | step);
    for (const int due : {1, 2, 3}) out.request(1).expect(due);
    out.request(1).expect_failure<Boom>();
  }
}

TEST_F(BrokenInput, APlaybackStopsWhereItsInputFails) {
  Playback playback{rt};
  playback.add(Source<int>{events() | throw_on(118)}, seconds, {.disorder = 5s});
  const auto done = (playback.get<int>() | sums() | keep()).run(playback);
  EXPECT_THROW(playback.run().get(), Boom);
  EXPECT_THROW(done.get(), Boom);
  EXPECT_EQ(seen, Ints{5});
}

TEST_F(BrokenInput, APlaybackStopsWhereOneOfItsInputsIsCutShort) {
  Playback playback{rt};
  playback.add(one_a_second(ints({5, 70, 71, 72})), seconds);
  playback.add(ints({122}), seconds);
  const auto done = (playback.get<int>() | sums() | keep()).run(playback);
  const auto played = playback.run();
  clock.advance(1500ms);
  rt.shutdown(10s);
  EXPECT_THROW(played.get(), Aborted);
  EXPECT_THROW(done.get(), Aborted);
  EXPECT_EQ(seen, Ints{5});
}

TEST_F(BrokenInput, AShardThatFailsAfterItHasStoppedTakingInputEndsTheOthers) {
  const Step fails_later = flow::take(1) | flow::concat_lazy(one_a_second(ints({6, 7})) | throw_on(7));
  SourceProbe<int> in;
  const auto done = (in.source() | sharded(fails_later) | keep()).run(rt);
  in.send(5);
  clock.advance(10s);
  ASSERT_TRUE(done.ready());
  EXPECT_THROW(done.get(), Boom);
  EXPECT_EQ(seen, (Ints{5, 6}));
  EXPECT_TRUE(holds<Boom>(in.cause()));
}

TEST_F(BrokenInput, AMergeByTimeStopsWhereOneOfItsSidesIsCutShort) {
  const auto value = [](std::variant<int, int> x) { return std::visit(std::identity{}, x); };
  const Step merge = flow::merge_by_time(ints({122}), either(seconds, seconds)) | flow::map(value);
  const auto done = (one_a_second(ints({5, 70, 71, 72})) | merge | timed(sums(), 0s) | keep()).run(rt);
  clock.advance(1500ms);
  rt.shutdown(10s);
  EXPECT_THROW(done.get(), Aborted);
  EXPECT_EQ(seen, Ints{5});
}

}  // namespace
}  // namespace penstock::broken_input_test
