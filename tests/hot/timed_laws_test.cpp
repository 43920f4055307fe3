// Each window and join gives what a plain loop over sorted events does, however it is run.
#include <penstock/flow/collect.hpp>
#include <penstock/hot/by_key.hpp>
#include <penstock/hot/join_by_key.hpp>
#include <penstock/hot/join_latest.hpp>
#include <penstock/hot/join_within.hpp>
#include <penstock/hot/on_event_time.hpp>
#include <penstock/hot/reorder.hpp>
#include <penstock/hot/stateful_by_key.hpp>
#include <penstock/hot/window_by_time.hpp>
#include <support/durability.hpp>

#include <map>
#include <random>
#include <set>

namespace penstock::timed_laws_test {
namespace {

struct Event {
  int second;
  int key;
  int value;  // each has its own
};
using Events = std::vector<Event>;
using Sides = std::variant<Event, Event>;
using Rows = std::vector<Ints>;  // each begins with the second at which it is due
using Query = Flow<Event, Ints>;
using Loop = std::function<Rows(const Events& sorted)>;

constexpr int disorder = 12;
std::chrono::seconds time_of(const Event& event) { return event.second * 1s; }
int second_of(TimePoint time) {
  return static_cast<int>(std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count());
}
int rank_of(const Event& event) { return event.value % 3; }
bool is_left(const Event& event) { return event.value % 2 == 0; }

/// Bursts and pauses, from before the epoch to after it.
Events random_events(unsigned seed) {
  std::mt19937 random{seed};
  const auto below = [&](unsigned bound) { return static_cast<int>(random() % bound); };
  Events events;
  for (int i = 0, second = -40; i < 80; ++i) {
    second += below(15) == 0 ? below(30) : below(1 + seed % 4);
    events.push_back({second + below(disorder + 1), below(1 + seed % 5), 10 + 7 * i % 80});
  }
  return events;
}

Rows sorted(Rows rows) {
  std::ranges::sort(rows);
  return rows;
}

class TimedLaws : public StreamTest {
 protected:
  void expect_as(const Loop& loop, const Query& query) {
    for (unsigned seed = 0; seed < 10; ++seed) {
      const Events unsorted = random_events(seed);
      Events in_order = unsorted;
      std::ranges::stable_sort(in_order, {}, &Event::second);
      const Rows expected = sorted(loop(in_order));
      ASSERT_FALSE(expected.empty());
      const Query boundary_too =
          Flow<Event, Event>{flow::boundary()} | query | Flow<Ints, Ints>{flow::boundary()};
      const std::map<std::string, Source<Ints>> ways{
          {"sorted", on(source::from(in_order), query, 0)},
          {"unsorted", on(source::from(unsorted), query, disorder)},
          {"with boundaries", on(source::from(unsorted), boundary_too, disorder)},
          {"by key", on(source::from(unsorted), flow::by_key(3, &Event::key, query), disorder)}};
      for (const auto& [way, results] : ways) {
        SCOPED_TRACE(way + ", seed " + std::to_string(seed));
        const Rows rows = seed % 3 == 0 ? one_by_one(results, expected.size()) : collect(results);
        ASSERT_EQ(sorted(rows), expected);
        ASSERT_TRUE(std::ranges::is_sorted(rows, {}, [](const Ints& row) { return row[0]; }));
      }
      SCOPED_TRACE("restored, seed " + std::to_string(seed));
      ASSERT_EQ(across_crashes(unsorted, query, false), collect(ways.at("unsorted")));
      if (seed % 4 == 1) {
        ASSERT_EQ(sorted(across_crashes(unsorted, query, true)), expected);
      }
    }
  }

 private:
  struct Collect : Stage<Ints, Rows> {
    const std::size_t* demand;
    Rows rows{};

    Ack push(Ints row, auto& next) {
      rows.push_back(std::move(row));
      return ready(next);
    }
    Ack ready(auto& /*next*/) const { return rows.size() < *demand ? Ack::more : Ack::pause; }
    void complete(auto& next) { next.push(rows); }
    void persist(Archive& archive) { archive(rows); }
  };

  /// With `deals`, each run has another number of shards. Otherwise each is saved behind a stalled consumer.
  Rows across_crashes(const Events& events, const Query& query, bool deals) {
    const NumberLog log;
    const SavesInMemory saves;
    const Source<Event> input = log.source() | flow::map([&events](int i) { return events[i]; });
    std::size_t demand = 0;
    const auto start = [&](int shards) {
      const Query each = deals ? Query{flow::by_key(shards, &Event::key, query)} : query;
      return (on(input, each, disorder) | sink::stage(Collect{{}, &demand})).run(rt, saves);
    };
    for (const auto& [end, shards] : {std::pair{20, 2}, {45, 3}, {60, 1}}) {
      demand = deals ? SIZE_MAX : end / 3;
      const auto crashing = start(shards);
      log.extend_to(end);
      clock.advance(2500ms);
      EXPECT_GT(log.acknowledged(), 0);
      crashing.cancel();
      crashing.wait();
    }
    demand = SIZE_MAX;
    log.extend_to(static_cast<int>(events.size()), true);
    return start(2).get();
  }

  static Source<Ints> on(const Source<Event>& events, const Query& query, int seconds) {
    return events | Query{flow::on_event_time(&time_of, query, {.disorder = seconds * 1s})};
  }

  Rows one_by_one(const Source<Ints>& results, std::size_t count) {
    auto out = probe(results);
    Rows rows;
    while (rows.size() < count) rows.push_back(out.expect_nothing().request(1).next());
    out.request(1).expect_complete();
    return rows;
  }
};

/// The events of each window, by its end, start and key.
using Contents = std::map<Ints, Events>;

Contents fixed_windows(const Events& events, int length, int step, int offset) {
  Contents contents;
  for (const Event& event : events) {
    for (int start = event.second - length + 1; start <= event.second; ++start) {
      if ((start - offset) % step == 0) contents[{start + length, start, event.key}].push_back(event);
    }
  }
  return contents;
}

Contents sessions(const Events& events, int gap) {
  std::map<int, std::vector<Events>> by_key;
  for (const Event& event : events) {
    std::vector<Events>& own = by_key[event.key];
    if (own.empty() || own.back().back().second + gap <= event.second) own.emplace_back();
    own.back().push_back(event);
  }
  Contents contents;
  for (const auto& [key, own] : by_key) {
    for (const Events& session : own)
      contents[{session.back().second + gap, session[0].second, key}] = session;
  }
  return contents;
}

std::vector<std::pair<Windows, std::function<Contents(const Events&)>>> kinds_of_windows() {
  const auto fixed = [](int length, int step, int offset) {
    return std::pair{Windows::sliding(length * 1s, step * 1s).with_offset(offset * 1s),
                     [=](const Events& events) { return fixed_windows(events, length, step, offset); }};
  };
  const auto session = [](int gap) {
    return std::pair{Windows::session(gap * 1s), [=](const Events& events) { return sessions(events, gap); }};
  };
  return {fixed(5, 5, -1), fixed(12, 2, 0), fixed(7, 3, 10), session(2), session(6)};
}

Loop for_each_window(const std::function<Contents(const Events&)>& contents, Ints (*sum_up)(Events)) {
  return [=](const Events& events) {
    Rows rows;
    for (const auto& [window, own] : contents(events)) {
      std::ranges::copy(sum_up(own), std::back_inserter(rows.emplace_back(window)));
    }
    return rows;
  };
}

Ints row_of(const auto& window, const Ints& values) {
  Ints row{second_of(window.end), second_of(window.start), window.key};
  row.insert(row.end(), values.begin(), values.end());
  return row;
}

TEST_F(TimedLaws, Aggregates) {
  const auto all = agg::all(agg::count(), agg::sum(&Event::value), agg::min(&Event::value),
                            agg::max(&Event::value), agg::mean(&Event::value), agg::top(3, rank_of));
  const auto to_row = flow::map([](const auto& window) {
    const auto& [count, sum, least, most, mean, top] = window.value;
    Ints values{static_cast<int>(count), static_cast<int>(sum), least, most, static_cast<int>(16 * mean)};
    for (const Event& event : top) values.push_back(event.value);
    return row_of(window, values);
  });
  const auto sum_up = [](Events events) {
    const auto count = static_cast<int>(events.size());
    int sum = 0;
    for (const Event& event : events) sum += event.value;
    const auto [least, most] = std::ranges::minmax(events, {}, &Event::value);
    Ints values{count, sum, least.value, most.value, 16 * sum / count};
    std::ranges::sort(events, {}, [](const Event& event) {
      return Ints{-rank_of(event), event.second, event.value};
    });
    events.resize(std::min<std::size_t>(events.size(), 3));
    for (const Event& event : events) values.push_back(event.value);
    return values;
  };
  for (const auto& [windows, contents] : kinds_of_windows()) {
    expect_as(for_each_window(contents, sum_up), flow::window_by_time(windows, &Event::key, all) | to_row);
  }
}

TEST_F(TimedLaws, FoldsSeeTheirEventsInOrder) {
  const auto note = [](Ints& values, const Event& event) { values.push_back(event.value); };
  const auto to_row = flow::map([](const Window<Ints, int>& window) { return row_of(window, window.value); });
  const auto sum_up = [](Events events) {
    Ints values;
    for (const Event& event : events) values.push_back(event.value);
    return values;
  };
  for (const auto& [windows, contents] : kinds_of_windows()) {
    expect_as(for_each_window(contents, sum_up),
              flow::window_by_time(windows, &Event::key, Ints{}, note) | to_row);
  }
}

Flow<Event, Sides> sides() {
  return flow::map([](const Event& event) {
    return is_left(event) ? Sides{std::in_place_index<0>, event} : Sides{std::in_place_index<1>, event};
  });
}
const auto key_of_side = either(&Event::key, &Event::key);

TEST_F(TimedLaws, JoinsWithinASpan) {
  using Maybe = std::optional<Event>;
  for (const auto& [first, second] : {std::pair{0, 0}, {2, 5}, {40, 0}}) {
    const int before = first;
    const int after = second;
    const auto row = [=](const Maybe& left, const Maybe& right) {
      if (!right) return Ints{left->second + after, left->value, 0};
      if (!left) return Ints{right->second + before, 0, right->value};
      return Ints{std::max(left->second, right->second), left->value, right->value};
    };
    const auto loop = [=](const Events& events, bool outer) {
      Rows rows;
      std::set<int> matched;
      for (const Event& left : events) {
        for (const Event& right : events) {
          if (!is_left(left) || is_left(right) || left.key != right.key) continue;
          if (right.second < left.second - before || right.second > left.second + after) continue;
          rows.push_back(row(left, right));
          matched.insert({left.value, right.value});
        }
      }
      for (const Event& event : events) {
        if (outer && !matched.contains(event.value))
          rows.push_back(is_left(event) ? row(event, {}) : row({}, event));
      }
      return rows;
    };
    const auto to_row = flow::map([=](const auto& pair) { return row(pair.first, pair.second); });
    const JoinSpan span{before * 1s, after * 1s};
    expect_as(std::bind(loop, std::placeholders::_1, true),
              sides() | flow::outer_join_within(key_of_side, span) | to_row);
    if (before == 0) continue;  // it may have no results
    expect_as(std::bind(loop, std::placeholders::_1, false),
              sides() | flow::join_within(key_of_side, span) | to_row);
  }
}

TEST_F(TimedLaws, JoinWithTheLatest) {
  const auto loop = [](const Events& events) {
    Rows rows;
    std::map<int, Event> latest;
    for (const Event& event : events) {
      const bool is_fresh = latest.contains(event.key) && event.second < latest[event.key].second + 4;
      if (is_left(event)) rows.push_back({event.second, event.value, is_fresh ? latest[event.key].value : 0});
      if (!is_left(event)) latest[event.key] = event;
    }
    return rows;
  };
  expect_as(loop,
            sides() | flow::join_latest(key_of_side, {.keep_for = 4s}) | flow::map([](const auto& pair) {
              return Ints{pair.first.second, pair.first.value, pair.second ? pair.second->value : 0};
            }));
}

TEST_F(TimedLaws, JoinOfBeginsAndEnds) {
  const auto loop = [](const Events& events) {
    Rows rows;
    std::map<int, Event> open;
    for (const Event& event : events) {
      const auto begin = open.extract(event.key);
      if (is_left(event)) open[event.key] = event;
      const bool matches = begin && event.second < begin.mapped().second + 6;
      if (!is_left(event)) rows.push_back({event.second, event.value, matches ? begin.mapped().value : 0});
    }
    return rows;
  };
  const auto row_of_end = [](const Joined<Event>& joined) -> std::optional<Ints> {
    if (!joined.end) return std::nullopt;
    return Ints{joined.end->second, joined.end->value, joined.begin ? joined.begin->value : 0};
  };
  expect_as(loop, flow::join_by_key(&Event::key, is_left, {.timeout = 6s}) | flow::collect(row_of_end));
}

TEST_F(TimedLaws, AReorderIsRestored) {
  const NumberLog log;
  const SavesInMemory saves;
  const auto stream =
      log.source() | flow::reorder([](int x) { return (x ^ 7) * 1s; }, 8s) | sink::to_vector();
  log.extend_to(13);
  const auto crashing = stream.run(rt, saves);
  clock.advance(1500ms);
  ASSERT_EQ(log.acknowledged(), 13);
  crashing.cancel();
  crashing.wait();
  log.extend_to(16, true);
  EXPECT_EQ(stream.run(rt, saves).get(), (Ints{7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8}));
}

TEST_F(TimedLaws, ASaveOfOtherWindowsIsRefused) {
  const NumberLog log;
  const SavesInMemory saves;
  const auto start = [&](Duration length) {
    return (log.source() | flow::window_by_time(Windows::tumbling(length), agg::count()) | sink::ignore())
        .run(rt, saves);
  };
  const auto crashing = start(1h);
  log.extend_to(3);
  clock.advance(1500ms);
  crashing.cancel();
  crashing.wait();
  EXPECT_THROW(start(2h), SaveDoesNotFit);
}

// An event sets its key's timer, sooner or later, or cancels it. The timer reports a sum and goes off again
// until that has been halved to nothing.
TEST_F(TimedLaws, TimersForEachKey) {
  const auto loop = [](const Events& events) {
    Rows rows;
    std::map<int, int> sums;
    std::map<int, int> timers;
    const auto fire = [&](int key, bool is_last) {
      rows.push_back({timers[key], key, sums[key]});
      timers[key] += 3;
      if ((sums[key] /= 2) == 0 || is_last) timers.erase(key);
    };
    for (const Event& event : events) {
      for (const auto& [key, sum] : sums) {
        while (timers.contains(key) && timers[key] <= event.second) fire(key, false);
      }
      sums[event.key] += event.value;
      timers[event.key] = event.second + event.value % 9;
      if (event.value % 9 == 0) timers.erase(event.key);
    }
    while (!timers.empty()) fire(timers.begin()->first, true);
    return rows;
  };
  const auto on_event = [](int& sum, const Event& event, KeyContext<int, Ints>& key) {
    sum += event.value;
    event.value % 9 == 0 ? key.cancel_timer() : key.set_timer(key.now() + event.value % 9 * 1s);
  };
  const auto on_timer = [](int& sum, KeyContext<int, Ints>& key) {
    key.emit({second_of(key.now()), key.key(), sum});
    (sum /= 2) == 0 ? key.forget() : key.set_timer(key.now() + 3s);
  };
  expect_as(loop, flow::stateful_by_key<Ints>(&Event::key, 0, on_event, on_timer));
}

}  // namespace
}  // namespace penstock::timed_laws_test
