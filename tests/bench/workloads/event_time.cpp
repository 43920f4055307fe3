// Windows, joins and sorting on event time, and the queries of the nexmark example.
#include <penstock/hot/by_key.hpp>
#include <penstock/hot/on_event_time.hpp>
#include <penstock/hot/reorder.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/fold.hpp>
#include <penstock/source/from.hpp>
#include <penstock/source/iota.hpp>

#include <queue>
#include <span>

#include "../../../examples/nexmark/loops.hpp"
#include "../../../examples/nexmark/queries.hpp"
#include "workload.hpp"

namespace bench {
namespace {

using namespace penstock;
using namespace std::chrono_literals;
using nexmark::Bid;
using nexmark::Event;
using nexmark::Ms;
using nexmark::Row;

void time_stream(i64 count, const Runnable<Future<i64>>& stream) {
  Runtime rt;
  peer::time(count, "ns/event", [&] { return stream.run(rt).get(); });
}

struct Reading {
  Ms time;
  i64 key;
  i64 value;
};

/// A million a second, of 10,000 keys.
constexpr auto reading_at = [](i64 i) {
  return Reading{Ms{i / 1000},
                 static_cast<i64>((static_cast<peer::u64>(i) * 0x9E3779B97F4A7C15 >> 32) % 10'000), i % 8};
};

i64 sum_of_readings(i64 count) { return count / 8 * 28 + count % 8 * (count % 8 - 1) / 2; }

auto total_of_windows() {
  return sink::fold(i64{0},
                    [](i64 sum, const Window<i64, i64>& window) { return peer::add(sum, window.value); });
}

/// Windows of 10 s, of which each reading is in `overlap`.
Workload sliding_sum(int overlap, std::vector<Peer> peers = {}) {
  const auto measure = [overlap](i64 count) {
    const auto sums = flow::window_by_time(Windows::sliding(10s, Ms{10'000 / overlap}), &Reading::key,
                                           agg::sum(&Reading::value), {.max_open = 2'000'000});
    time_stream(count, source::iota(i64{0}, count) | flow::map(reading_at) |
                           flow::on_event_time(&Reading::time, sums) | total_of_windows());
  };
  return {.name = "sliding_sum_" + std::to_string(overlap),
          .size = 20'000'000,
          .penstock = measure,
          .checksum = [overlap](i64 count) { return overlap * sum_of_readings(count); },
          .peers = std::move(peers),
          .size_matters = false};
}

/// A microsecond of work for each reading, and then a sum for each key.
Workload heavy_keyed(const char* name, int shards) {
  constexpr auto worked = [](const Reading& reading) {
    return peer::work(reading.key + reading.value, peer::rounds_per_microsecond) & 0xFFFF;
  };
  const auto measure = [=](i64 count) {
    Flow<Reading, Window<i64, i64>> sums =
        flow::window_by_time(Windows::tumbling(1s), &Reading::key, agg::sum(worked));
    if (shards > 1) sums = flow::by_key(shards, &Reading::key, sums);
    time_stream(count, source::iota(i64{0}, count) | flow::map(reading_at) |
                           flow::on_event_time(&Reading::time, sums) | total_of_windows());
  };
  const auto checksum = [=](i64 count) {
    i64 sum = 0;
    for (i64 i = 0; i < count; ++i) sum += worked(reading_at(i));
    return sum;
  };
  return {.name = name, .size = 300'000, .penstock = measure, .checksum = checksum, .size_matters = false};
}

/// Ten times to a millisecond, out of order by up to `held` of them.
Workload reordering(i64 held) {
  const Ms disorder{held / 10};
  const auto times = [disorder](i64 count) {
    std::vector<Ms> all;
    for (i64 i = 0; i < count; ++i) all.emplace_back(i / 10 + nexmark::scramble(i) % (disorder.count() + 1));
    return all;
  };
  constexpr auto add = [](i64 hash, Ms time) { return peer::hash_in_order(hash, time.count()); };
  const auto measure = [=](i64 count) {
    const std::vector<Ms> all = times(count);
    time_stream(count, source::from(std::span{all}) |
                           flow::reorder(std::identity{}, disorder, {.max_held = count}) |
                           sink::fold(i64{0}, add));
  };
  const auto by_heap = [=](const std::vector<Ms>& all) {
    std::priority_queue<Ms, std::vector<Ms>, std::greater<>> heap;
    i64 hash = 0;
    for (const Ms time : all) {
      for (heap.push(time); !heap.empty() && heap.top() <= time - disorder; heap.pop())
        hash = add(hash, heap.top());
    }
    for (; !heap.empty(); heap.pop()) hash = add(hash, heap.top());
    return hash;
  };
  return {.name = "reorder_" + std::to_string(held),
          .size = 3'000'000,
          .penstock = measure,
          .checksum = [=](i64 count) { return by_heap(times(count)); },
          .by_hand =
              [=](i64 count) {
                const std::vector<Ms> all = times(count);
                peer::time(count, "ns/event", [&] { return by_heap(all); });
              },
          .size_matters = false};
}

/// Rows count in any order.
constexpr auto add_row = [](i64 sum, const Row& row) {
  i64 hash = 0;
  for (const i64 number : {row.a, row.b, row.c, row.d}) hash = peer::mix(peer::add(hash, number));
  return peer::add(sum, hash);
};

/// A query of bids is given only those, as its loop is.
template <class In>
std::vector<In> nexmark_input(i64 count) {
  if constexpr (std::same_as<In, Bid>) {
    return nexmark::only<Bid>(nexmark::generate(count));
  } else {
    return nexmark::generate(count);
  }
}

constexpr auto any_bid = [](const Bid& /*bid*/) { return true; };

template <class In>
Workload nexmark_query(const std::string& name, auto reads, auto query,
                       nexmark::loop::Rows (*loop)(const std::vector<In>&)) {
  const auto by_loop = [loop](const std::vector<In>& input) {
    i64 sum = 0;
    for (const Row& row : loop(input)) sum = add_row(sum, row);
    return sum;
  };
  const auto measure = [reads, query](i64 count) {
    const std::vector<In> input = nexmark_input<In>(count);
    const auto time_of = [](const In& event) {
      if constexpr (std::same_as<In, Bid>) {
        return event.time;
      } else {
        return nexmark::time_of(event);
      }
    };
    time_stream(std::ssize(input), source::from(std::span{input}) | flow::filter(reads) |
                                       flow::on_event_time(time_of, query, {.disorder = nexmark::disorder}) |
                                       sink::fold(i64{0}, add_row));
  };
  const Measure by_hand = [by_loop](i64 count) {
    const std::vector<In> input = nexmark_input<In>(count);
    peer::time(std::ssize(input), "ns/event", [&] { return by_loop(input); });
  };
  return {
      .name = "nexmark_" + name,
      .size = 2'000'000,
      .penstock = measure,
      .checksum = [by_loop](i64 count) { return by_loop(nexmark_input<In>(count)); },
      .by_hand = std::same_as<In, Bid> ? by_hand : Measure{},  // the other loops are not written for speed
      .peers = {{.name = "flink"}},
      .size_matters = false};
}

const Registration sliding_1{sliding_sum(1)};
const Registration sliding_5{sliding_sum(5, {{.name = "flink", .size = 2'000'000}})};
const Registration sliding_100{sliding_sum(100)};
const Registration keyed_1{heavy_keyed("heavy_keyed", 1)};
const Registration keyed_2{heavy_keyed("heavy_keyed_by_key_2", 2)};
const Registration reorder_0{reordering(0)};
const Registration reorder_500{reordering(500)};
const Registration reorder_million{reordering(1'000'000)};
const Registration q3{nexmark_query("q3", nexmark::is_no_bid, nexmark::q3(), nexmark::loop::q3)};
const Registration q4{
    nexmark_query("q4", nexmark::is_no_person, nexmark::q9() | nexmark::q4_mean(), nexmark::loop::q4)};
const Registration q5{
    nexmark_query("q5", any_bid, nexmark::q5() | nexmark::best_by(&Row::c), nexmark::loop::q5)};
const Registration q7{nexmark_query("q7", any_bid, nexmark::q7(), nexmark::loop::q7)};
const Registration q8{nexmark_query("q8", nexmark::is_no_bid, nexmark::q8(), nexmark::loop::q8)};
const Registration q9{nexmark_query("q9", nexmark::is_no_person, nexmark::q9(), nexmark::loop::q9)};
const Registration q11{nexmark_query("q11", any_bid, nexmark::q11(), nexmark::loop::q11)};

}  // namespace
}  // namespace bench
