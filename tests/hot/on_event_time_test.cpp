#include <penstock/flow/delay.hpp>
#include <penstock/graph/also_to.hpp>
#include <penstock/hot/on_event_time.hpp>
#include <penstock/hot/playback.hpp>
#include <support/stream_test.hpp>

#include <random>

namespace penstock::on_event_time_test {
namespace {

// An event is a number: its tens are its time in seconds, and its last digit is its key and its kind.
std::chrono::seconds time_of(int event) { return event / 10 * 1s; }
int key_of(int event) { return event % 10 / 2; }
bool begins(int event) { return event % 2 == 0; }
constexpr auto add = [](int sum, int event) { return event == 13 ? throw Boom{} : sum + event; };

auto sums(Windows windows) { return flow::window_by_time(windows, key_of, 0, add); }
auto joins() { return flow::join_by_key(key_of, begins, {.timeout = 3s}); }

Flow<Window<int, int>, Ints> window_fields() {
  return flow::map([](const Window<int, int>& window) {
    return Ints{static_cast<int>(window.start.time_since_epoch() / 1s), window.key, window.value};
  });
}
Flow<Joined<int>, Ints> join_fields() {
  return flow::map([](const Joined<int>& joined) {
    return Ints{static_cast<int>(joined.outcome), joined.begin.value_or(0), joined.end.value_or(0)};
  });
}
Flow<int, Ints> event_sums(Windows windows, Late late = {}) {
  return flow::on_event_time(time_of, sums(windows), std::move(late)) | window_fields();
}

class OnEventTime : public StreamTest {
 protected:
  std::vector<Ints> played(const Ints& events, const Flow<int, Ints>& query) {
    Playback playback{rt};
    playback.add(ints(events), &time_of);
    const auto results = (playback.get<int>() | query | sink::to_vector()).run(playback);
    playback.run().get();
    return results.get();
  }

  const Windows two_seconds = Windows::tumbling(2s);
};

TEST_F(OnEventTime, GivesWhatAPlaybackDoesAtAnyPaceOfDemand) {
  std::vector<std::pair<Flow<int, Ints>, Flow<int, Ints>>> queries{
      {joins() | join_fields(), flow::on_event_time(time_of, joins()) | join_fields()}};
  for (const Windows& windows : {two_seconds, Windows::sliding(5s, 2s), Windows::session(3s)}) {
    queries.emplace_back(sums(windows) | window_fields(), event_sums(windows));
  }
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    Ints events;
    for (int time = 10; events.size() < 60; time += static_cast<int>(random() % 3)) {
      events.push_back(10 * time + static_cast<int>(random() % 6));
    }
    for (const auto& [in_playback, alone] : queries) {
      const std::vector<Ints> expected = played(events, in_playback);
      ASSERT_GT(expected.size(), 5U);
      EXPECT_EQ(collect(ints(events) | alone), expected);
      auto slow = probe(ints(events) | alone);
      for (const Ints& result : expected) slow.expect_nothing().request(1).expect(result);
      slow.expect_complete();
    }
  }
}

TEST_F(OnEventTime, OnlyAnEventMovesTheTime) {
  SourceProbe<int> in;
  auto out = probe(in.source() | event_sums(two_seconds));
  out.request(9);
  in.send(1).send(10);
  clock.advance(1h);
  out.expect_nothing();
  in.send(20);
  out.expect({0, 0, 11}).expect_nothing();
  in.fail(std::make_exception_ptr(Boom{}));
  out.expect_failure<Boom>();
}

TEST_F(OnEventTime, AnEventThatWaitsForDemandGoesBeforeTheEnding) {
  SourceProbe<int> in;
  auto out = probe(in.source() | flow::on_event_time(time_of, joins()) | join_fields());
  out.request(1);
  in.send(0).send(22).send(33).complete();
  out.expect({static_cast<int>(JoinOutcome::timed_out), 0, 0}).expect_nothing();
  out.request(1).expect({static_cast<int>(JoinOutcome::matched), 22, 33}).expect_complete();
}

/// Takes up to `room` elements, which another thread never gets round to.
struct SlowWriter : Stage<int, void> {
  Ints* taken = nullptr;
  std::size_t room = 0;
  Waker* waker = nullptr;

  [[nodiscard]] bool holding() const { return !taken->empty(); }
  Ack ready(auto& /*next*/) const { return taken->size() < room ? Ack::more : Ack::pause; }
  Ack push(int event, auto& next) {
    taken->push_back(event);
    *waker = next.context().waker();
    return ready(next);
  }
};

TEST_F(OnEventTime, WaitsForASinkThatWritesElsewhereOnlyOnceThatIsFull) {
  Ints taken;
  Waker waker;
  const auto written = flow::also_to(sink::stage(SlowWriter{{}, &taken, 3, &waker})).drop_value();
  auto out = probe(ints({10, 20, 30, 40, 50, 60}) | flow::on_event_time(time_of, written | flow::delay(1s)));
  out.request(9).expect(10).expect(20).expect_nothing();
  EXPECT_EQ(taken, (Ints{10, 20, 30}));
  waker = {};  // a job lets go of it only after its last wake
  out.expect(30).cancel();
}

TEST_F(OnEventTime, ALateEventFailsOrIsCounted) {
  const Source<int> events = ints({40, 10, 41});
  const Tally late;
  EXPECT_THROW(collect(events | event_sums(two_seconds)), LateEvent);
  EXPECT_EQ(collect(events | event_sums(two_seconds, Late::skip(late))), (std::vector<Ints>{{4, 0, 81}}));
  EXPECT_EQ(collect(events | event_sums(two_seconds, Late::pass(late))), (std::vector<Ints>{{4, 0, 91}}));
  EXPECT_EQ(late.count(), 2U);
}

TEST_F(OnEventTime, AThrowIsSupervisedOnceAndLosesOnlyItsEvent) {
  int asked = 0;
  for (const Directive directive : {Directive::resume, Directive::stop}) {
    auto out = probe(ints({2, 13, 12}) | event_sums(two_seconds).supervised([&](const std::exception_ptr&) {
      ++asked;
      return directive;
    }));
    out.request(9);
    if (directive == Directive::stop) {
      out.expect_failure<Boom>();
    } else {
      out.expect({0, 1, 14}).expect_complete();
    }
  }
  EXPECT_EQ(asked, 2);
}

}  // namespace
}  // namespace penstock::on_event_time_test
