#include <penstock/flow/debounce.hpp>
#include <penstock/flow/delay.hpp>
#include <penstock/graph/group_by.hpp>
#include <penstock/hot/by_key.hpp>
#include <penstock/hot/on_event_time.hpp>
#include <penstock/hot/playback.hpp>
#include <penstock/remote/detail/timed_coder.hpp>

#include <algorithm>
#include <map>
#include <random>

#include "nodes.hpp"

namespace penstock::remote::shards_test {
namespace {

// An event is a number: its last digit is its key, and the rest is its time in seconds.
std::chrono::seconds time_of(int event) { return event / 10 * 1s; }
int key_of(int event) { return event % 10; }

using Step = Flow<int, int>;

/// Gives each event the time that the clock shows.
struct Restamp : Stage<int, int> {
  static Ack push(int event, auto& next) {
    return next.push(10 * static_cast<int>(next.context().now().time_since_epoch() / 1s) + key_of(event));
  }
};
Step restamped() { return flow::stage(Restamp{}); }
Step delayed(int seconds) { return flow::delay(seconds * 1s, {.buffer = 1000}); }
Step timed(const Step& step) {
  return flow::on_event_time(time_of, Step{step | restamped()}, {.disorder = 4s});
}

Ints events_in_order(std::mt19937& random, std::size_t count) {
  Ints events;
  for (int time = 10; events.size() < count; time += static_cast<int>(random() % 3)) {
    events.push_back(10 * time + static_cast<int>(random() % 5));
  }
  return events;
}

/// The results of timers that are due together may change places.
Ints tidied(Ints events) {
  EXPECT_TRUE(std::ranges::is_sorted(events, {}, time_of));
  std::ranges::sort(events);
  return events;
}

// What the flows give, by plain loops.

Ints each_after(Ints events, int seconds) {
  for (int& event : events) event += 10 * seconds;
  return events;
}
Ints debounced(const Ints& events) {
  Ints results;
  std::map<int, int> next_time;  // of each key
  for (auto event = events.rbegin(); event != events.rend(); ++event) {
    const auto [next, is_last] = next_time.try_emplace(key_of(*event));
    const int due = *event / 10 + 3;
    if (is_last || next->second >= due)
      results.push_back(10 * std::min(due, events.back() / 10) + key_of(*event));
    next->second = *event / 10;
  }
  return results;
}

class RemoteShards : public RemoteTest {
 protected:
  RemoteShards() {
    for (Node* node : {&a, &b}) {
      offer_samples(*node);
      node->offer("delay", delayed);
      node->offer("debounce",
                  Step{flow::group_by(10, key_of) | flow::merge_substreams(Step{flow::debounce(3s)})});
      node->offer("times", Sink<int, Future<Ints>>{delayed(7) | restamped() | sink::to_vector()});
      node->offer("minutes", Step{flow::window_by_time(Windows::tumbling(1min), 0, std::plus{}) |
                                  flow::map(&Window<int>::value)});
      node->offer("throws", throw_on(52));
    }
  }

  Step by_key(const NamedFlow<int, int>& each) { return flow::by_key(workers, key_of, each); }
  NamedFlow<int, int> named(const std::string& name) { return client.flow<int, int>(name); }
  Step delay_at_a(int seconds) { return client.flow<int, int>(a.address(), "delay", seconds); }

  Runtime there{{.threads = 2}};
  Node a{there, {.port = 0}};
  Node b{there, {.port = 0, .limits = {.window_elements = 8}}};
  Workers workers{{a.address(), b.address()}};
};

TEST_F(RemoteShards, GiveWhatALoopOverSortedInputDoes) {
  const auto later = [](const Ints& events) { return each_after(events, 7); };
  const std::vector<std::tuple<const char*, Step, std::function<Ints(const Ints&)>>> cases{
      {"a flow", delay_at_a(7), later},
      {"two in a row", delayed(1) | delay_at_a(2) | delay_at_a(3) | delayed(1), later},
      {"workers", by_key(named("delay").with(7)), later},
      {"substreams", by_key(named("debounce")), debounced},
      {"in local shards", flow::by_key(2, key_of, Step{delay_at_a(3) | delayed(4)}), later},
      {"a spread", client.spread<int, int>(workers, "delay", {}, 7), later},
      {"a spread by key", client.spread_by<int, int>(key_of, workers, "debounce"), debounced}};
  for (unsigned seed = 0; seed < 3; ++seed) {
    std::mt19937 random{seed};
    const Ints events = events_in_order(random, 150);
    for (const auto& [name, step, by_loop] : cases) {
      SCOPED_TRACE(std::string{name} + ", seed " + std::to_string(seed));
      Ints expected = by_loop(events);
      std::ranges::sort(expected);
      ASSERT_EQ(tidied(collect(ints(events) | timed(step))), expected);

      Playback playback{rt};
      playback.add(ints(events), &time_of);
      const auto played = (playback.get<int>() | step | restamped() | sink::to_vector()).run(playback);
      playback.run().get();
      ASSERT_EQ(tidied(played.get()), expected);
    }
  }
}

TEST_F(RemoteShards, ASinkKeepsThePlaybacksClock) {
  Playback playback{rt};
  playback.add(ints({11, 52, 36'003}), &time_of);
  const auto times = (playback.get<int>() | client.sink<int, Ints>(a.address(), "times")).run(playback);
  playback.run().get();
  EXPECT_EQ(times.get(), (Ints{81, 122, 36'073}));
}

TEST(RemoteMoments, AStepThatA32BitNodeCouldNotReadIsSentAsAWholeTime) {
  detail::TimedCoder coder;
  const auto bytes_for = [&](Duration time) {
    std::string out;
    coder.write(out, {{TimePoint{time}, 0}}, {});
    return out.size();
  };
  const std::size_t whole = bytes_for(0s);
  EXPECT_LT(bytes_for(4s), whole);
  EXPECT_EQ(bytes_for(9s), whole);
}

TEST_F(RemoteShards, OnALiveClockKeepTheOrderOfTheInputAndAKeyOnOneWorker) {
  EXPECT_EQ(collect(range(0, 5000) | by_key(named("double"))), numbers(0, 10'000, 2));
  const Ints ports = collect(range(0, 100) | by_key(named("whose")));
  EXPECT_TRUE(std::equal(ports.begin() + 10, ports.end(), ports.begin()));
  EXPECT_THAT(ports, AllOf(testing::Contains(port_of(a.address())), testing::Contains(port_of(b.address()))));
}

TEST_F(RemoteShards, CarryElementsOfAnySize) {
  std::vector<Bytes> all;
  for (const std::size_t size : {0, 1, 58, 59, 60, 100'000}) all.emplace_back(std::string(size, 'x'));
  const auto echoed = flow::by_key(workers, &Bytes::size, client.flow<Bytes, Bytes>("echo"));
  EXPECT_EQ((source::from(all) | echoed | sink::to_vector()).run(rt).get(), all);
}

TEST_F(RemoteShards, EmitNoWindowThatAFailedInputLeftOpen) {
  Ints seen;
  const Source<int> sums = ints({50, 700, 1210, 1180}) | throw_on(1180) | timed(by_key(named("minutes")));
  EXPECT_THROW((sums | sink::for_each([&](int x) { seen.push_back(x); })).run(rt).get(), Boom);
  EXPECT_THAT(seen, testing::AnyOf(Ints{}, Ints{600}));
}

TEST_F(RemoteShards, FailAsTheirWorkersDo) {
  const auto outcome = [&](const Step& step) { return start(rt, range(10, 1 << 30) | timed(step)); };
  EXPECT_THAT(failure<RemoteError>(outcome(by_key(named("throws")))), HasSubstr("boom"));
  EXPECT_THAT(failure<Refused>(outcome(by_key(named("nothing")))), HasSubstr("does not offer"));
  EXPECT_EQ(failure<Boom>(outcome(throw_on(99) | by_key(named("double")))), "boom");
  EXPECT_THAT(thrown_by([&] { outcome(flow::by_key(Workers{}, key_of, named("double"))); }),
              HasSubstr("has 0 workers"));

  PeerProcess doomed;
  workers.add(doomed.address());
  const auto done = under_way(range(10, 1 << 30) | timed(by_key(named("double"))));
  doomed.kill();
  EXPECT_THAT(failure<PeerLost>(done), HasSubstr(doomed.address()));
}

}  // namespace
}  // namespace penstock::remote::shards_test
