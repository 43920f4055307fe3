#include <penstock/flow/boundary.hpp>
#include <penstock/flow/buffer.hpp>
#include <penstock/flow/concat.hpp>
#include <penstock/flow/debounce.hpp>
#include <penstock/flow/delay.hpp>
#include <penstock/flow/filter.hpp>
#include <penstock/flow/identity.hpp>
#include <penstock/flow/map_async.hpp>
#include <penstock/flow/take.hpp>
#include <penstock/flow/take_within.hpp>
#include <penstock/flow/throttle.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/graph/build.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/group_by.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/hot/by_key.hpp>
#include <penstock/hot/on_event_time.hpp>
#include <penstock/hot/playback.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/first.hpp>
#include <penstock/source/single.hpp>
#include <support/stream_test.hpp>

#include <map>
#include <random>

namespace penstock::any_flow_on_event_time_test {
namespace {

// An event is a number: its last digit is its key, and the rest is its time in seconds.
std::chrono::seconds time_of(int event) { return event / 10 * 1s; }
int key_of(int event) { return event % 10; }

using Step = Flow<int, int>;
using Seen = std::pair<int, int>;  // a time in seconds, and an element
using Sights = std::vector<Seen>;

/// A stage of a user's own, which reads the clock.
struct Look : Stage<int, Seen> {
  static Ack push(int x, auto& next) {
    return next.push(Seen{static_cast<int>(next.context().now().time_since_epoch() / 1s), x});
  }
};
Flow<int, Seen> look() { return flow::stage(Look{}); }

Flow<int, Seen> timed(const Step& step, flow::EventTimeOptions options = {}) {
  return flow::on_event_time(time_of, Flow<int, Seen>{step | look()}, std::move(options));
}
Step sharded(std::size_t shards, const Step& step) { return flow::by_key(shards, key_of, step); }
Step same() { return flow::identity(); }
Step debounced_by_key() {
  return flow::group_by(10, key_of) | flow::merge_substreams(Step{flow::debounce(3s)});
}
Step delayed(Duration by) { return flow::delay(by, {.buffer = 1000}); }
Step summed() {
  return flow::window_by_time(Windows::sliding(6s, 2s), key_of, 0, std::plus{}) |
         flow::map([](const Window<int, int>& window) { return window.value * 10 + window.key; });
}
/// One branch goes through `step`, and the other does not.
Step beside_itself(const Step& step) {
  return flow::from_graph([step](graph::Builder&, const graph::Port<int>& in) {
    const auto [left, right] = graph::broadcast<2>(in);
    return graph::merge(std::vector{left | step, right});
  });
}

Ints events_in_order(std::mt19937& random, std::size_t count) {
  Ints events;
  for (int time = 10; events.size() < count; time += static_cast<int>(random() % 3)) {
    events.push_back(10 * time + static_cast<int>(random() % 5));
  }
  return events;
}

/// None is more than 4 s late, and those of one time keep their order.
Ints shuffled(Ints events, std::mt19937& random) {
  std::map<int, int> arrival;
  for (const int event : events) arrival.try_emplace(event / 10, event / 10 + random() % 5);
  std::ranges::stable_sort(events, {}, [&](int event) { return arrival[event / 10]; });
  return events;
}

/// The results of timers that are due together may change places.
Sights tidied(Sights sights) {
  EXPECT_TRUE(std::ranges::is_sorted(sights, {}, &Seen::first));
  std::ranges::sort(sights);
  return sights;
}

// What the flows give, by plain loops.

Sights each_after(const Ints& events, int seconds) {
  Sights sights;
  for (const int event : events) sights.emplace_back(event / 10 + seconds, event);
  return sights;
}
Sights debounced(const Ints& events) {
  Sights sights;
  for (auto at = events.begin(); at != events.end(); ++at) {
    const auto next =
        std::find_if(at + 1, events.end(), [&](int other) { return key_of(other) == key_of(*at); });
    if (next != events.end() && *next / 10 < *at / 10 + 3) continue;
    sights.emplace_back(std::min(*at / 10 + 3, events.back() / 10), *at);
  }
  return sights;
}
Sights both(Sights first, const Sights& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct Case {
  const char* name;
  Step step;
  std::function<Sights(const Ints&)> expected;
};

std::vector<Case> cases() {
  const auto now = [](const Ints& events) { return each_after(events, 0); };
  const auto later = [](const Ints& events) { return each_after(events, 7); };
  const auto twice = [=](const Ints& events) { return both(now(events), later(events)); };
  return {{"nothing", same(), now},
          {"boundaries", same().async() | flow::buffer(3) | delayed(7s).async(), later},
          {"substreams", debounced_by_key(), debounced},
          {"a graph", beside_itself(delayed(7s).async()), twice},
          {"shards", sharded(3, delayed(7s)), later},
          {"shards of substreams", sharded(2, debounced_by_key()), debounced},
          {"timers around shards", delayed(2s) | sharded(2, delayed(1s)) | delayed(4s), later},
          {"shards twice", sharded(2, delayed(3s)) | sharded(3, delayed(4s)), later},
          {"shards of shards", sharded(2, sharded(3, delayed(3s)) | delayed(4s)), later},
          {"shards in a graph", beside_itself(sharded(2, delayed(5s)) | delayed(2s)), twice}};
}

class AnyFlowOnEventTime : public StreamTest {};

TEST_F(AnyFlowOnEventTime, GivesWhatALoopOverSortedInputDoes) {
  Runtime threads{{.threads = 2}};
  for (unsigned seed = 0; seed < 4; ++seed) {
    std::mt19937 random{seed};
    const Ints events = events_in_order(random, 150);
    const Source<int> input = ints(shuffled(events, random));
    for (const Case& each : cases()) {
      SCOPED_TRACE(std::string{each.name} + ", seed " + std::to_string(seed));
      Sights expected = each.expected(events);
      std::ranges::sort(expected);
      const Source<Seen> results = input | timed(each.step, {.disorder = 4s});
      ASSERT_EQ(tidied(collect(results)), expected);
      ASSERT_EQ(tidied(collect(Source<Seen>{results | flow::throttle(1, 1s)})), expected);
      ASSERT_EQ(tidied((results | sink::to_vector()).run(threads).get()), expected);

      Playback playback{threads};
      playback.add(input, &time_of, {.disorder = 4s});
      const auto played = (playback.get<int>() | each.step | look() | sink::to_vector()).run(playback);
      playback.run().get();
      ASSERT_EQ(tidied(played.get()), expected);
    }
  }
}

TEST_F(AnyFlowOnEventTime, ShardsGiveTheWindowsOfOneCopyOnInputThatFillsTheirBuffers) {
  Runtime threads{{.threads = 2}};
  std::mt19937 random{1};
  const Source<int> input = ints(shuffled(events_in_order(random, 10'000), random));
  const auto results = [&](const Step& step) {
    return tidied((input | timed(step, {.disorder = 4s}) | sink::to_vector()).run(threads).get());
  };
  const Sights expected = results(summed());
  EXPECT_GT(expected.size(), 10'000U);
  EXPECT_EQ(results(sharded(4, summed())), expected);
}

TEST_F(AnyFlowOnEventTime, ShardsOnAnyClockKeepTheOrderOfTheInput) {
  Runtime threads{{.threads = 2}};
  const Step running_sum =
      flow::map([sums = std::array<int, 10>{}](int x) mutable { return sums[key_of(x)] += x % 7; });
  const Step step = flow::filter([](int x) { return key_of(x) > 1; }) | running_sum;
  const Ints expected = collect(range(0, 20'000) | step);
  EXPECT_EQ((range(0, 20'000) | sharded(3, step) | sink::to_vector()).run(threads).get(), expected);
  EXPECT_EQ(collect(range(0, 20'000) | flow::on_event_time(time_of, sharded(3, step))), expected);
}

TEST_F(AnyFlowOnEventTime, AQuietShardHoldsNothingUp) {
  SourceProbe<int> in;
  auto out = probe(in.source() | timed(sharded(8, delayed(2s))));
  out.request(9);
  in.send(11).send(21);
  out.expect_nothing();
  in.send(31);
  out.expect({3, 11}).expect_nothing();

  SourceProbe<int> live;
  auto steady = probe(live.source() | sharded(8, flow::debounce(1s)));
  steady.request(9);
  live.send(11);
  clock.advance(1s);
  steady.expect(11);
}

TEST_F(AnyFlowOnEventTime, TheClockStartsAtTheFirstEvent) {
  EXPECT_EQ(collect(ints({1000, 1020, 1040}) | timed(flow::take_within(3s))),
            (Sights{{100, 1000}, {102, 1020}}));
  EXPECT_EQ(collect(ints({}) | timed(sharded(2, delayed(1s)))), Sights{});
}

TEST_F(AnyFlowOnEventTime, AFlowThatRefusesAnEventGetsItLater) {
  const Step paced = flow::throttle(1, 5s);
  for (const Step& step : {paced, sharded(2, paced)}) {
    const Sights sights = collect(ints({10, 10, 20, 400}) | flow::on_event_time(time_of, step) | look());
    EXPECT_EQ(sights.size(), 4U);
  }
  EXPECT_EQ(collect(ints({10, 10, 20, 400}) | timed(paced)), (Sights{{1, 10}, {6, 10}, {11, 20}, {40, 400}}));
}

TEST_F(AnyFlowOnEventTime, TimeRunsOutAfterTheFlowHasCancelledUpstream) {
  EXPECT_EQ(collect(range(10, 1000) | timed(flow::take(2) | delayed(1h))), (Sights{{3601, 10}, {3601, 11}}));
}

TEST_F(AnyFlowOnEventTime, WorkOnAnotherThreadTakesNoEventTime) {
  Runtime threads{{.threads = 2}};
  const Step away = flow::map_async(4, [&](int x) { return threads.spawn_blocking([x] { return x; }); });
  std::mt19937 random{2};
  const Ints events = events_in_order(random, 200);
  EXPECT_EQ((ints(events) | timed(away | delayed(1s)) | sink::to_vector()).run(threads).get(),
            each_after(events, 1));
}

TEST_F(AnyFlowOnEventTime, TimeGoesOnAfterASilence) {
  for (const Step& step : {delayed(5s), sharded(2, delayed(5s))}) {
    SourceProbe<int> in;
    auto out = probe(in.source() | timed(step, {.disorder = 1s, .idle = 2s}));
    out.request(9);
    in.send(101);
    out.expect_nothing();
    clock.advance(6900ms);
    out.expect_nothing();
    clock.advance(100ms);
    out.expect({15, 101});
    in.send(151).complete();
    out.expect({20, 151}).expect_complete();
  }
}

TEST_F(AnyFlowOnEventTime, LateEventsGoToTheirSink) {
  const auto [late, kept] =
      (ints({50, 40, 10, 60, 30}) |
       flow::on_event_time(time_of, same(), {.disorder = 1s}, sink::to_vector()) | sink::to_vector())
          .run(rt);
  EXPECT_EQ(kept.get(), (Ints{40, 50, 60}));
  EXPECT_EQ(late.get(), (Ints{10, 30}));
}

TEST_F(AnyFlowOnEventTime, TooManyUnsortedEventsAreRefused) {
  EXPECT_THROW(collect(range(10, 99) | timed(same(), {.disorder = 1h, .max_held = 5})), BufferOverflow);
}

TEST_F(AnyFlowOnEventTime, AFailureComesAfterWhatWasBeforeIt) {
  for (const Step& step : {throw_on(52), sharded(3, throw_on(52)), Step{throw_on(52) | sharded(3, same())}}) {
    auto out = probe(ints({11, 22, 33, 52}) | timed(step, {.disorder = 2s}));
    out.request(9).expect({1, 11}).expect({2, 22}).expect({3, 33}).expect_failure<Boom>();
  }
}

TEST_F(AnyFlowOnEventTime, ACancelReachesUpstreamBeforeTheFirstEventAndAfter) {
  for (const int sent : {0, 1}) {
    for (const Step& step : {same(), sharded(2, same())}) {
      SourceProbe<int> in;
      Source<Seen> inner = in.source() | timed(step) | flow::take_within(1s);
      auto out = probe(source::single(0) | flow::flat_map_concat([&](int) { return inner; }) |
                       flow::concat(source::never<Seen>()));
      out.request(9);
      if (sent == 1) in.send(10), out.expect({1, 10});
      out.expect_nothing();
      clock.advance(1s);
      in.expect_cancelled();
    }
  }
}

}  // namespace
}  // namespace penstock::any_flow_on_event_time_test
