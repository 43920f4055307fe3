// What saves cost a run. The size of `save_keys` is the number of keys.
#include <penstock/durable/checkpoints.hpp>
#include <penstock/flow/collect.hpp>
#include <penstock/hot/on_event_time.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/fold.hpp>
#include <penstock/source/iota.hpp>

#include <atomic>
#include <support/scratch.hpp>
#include <thread>

#include "../../../examples/nexmark/queries.hpp"
#include "workload.hpp"

namespace bench {
namespace {

using namespace penstock;
using namespace std::chrono_literals;

constexpr auto count_all = [](i64 count, const auto& /*element*/) { return count + 1; };

Runnable<Future<i64>> q5_of(i64 events) {
  const auto event_at = [](i64 i) { return nexmark::event_at(i); };
  return source::iota(i64{0}, events) | flow::map(event_at) | flow::collect_type<nexmark::Bid>() |
         flow::on_event_time(&nexmark::Bid::time, nexmark::q5() | nexmark::best_by(&nexmark::Row::c),
                             {.disorder = nexmark::disorder}) |
         sink::fold(i64{0}, count_all);
}

/// Runs with a save each second and with none take turns, and the best of each counts.
void time_saved_q5(i64 events) {
  Runtime rt;
  const auto stream = q5_of(events);
  i64 plain = INT64_MAX;
  i64 saved = INT64_MAX;
  i64 rows = 0;
  for (int round = 0; round < 3; ++round) {
    const Scratch scratch;
    const i64 start = peer::now();
    stream.run(rt).get();
    const i64 middle = peer::now();
    rows = stream.run(rt, Checkpoints{scratch / "state"}).get();
    plain = std::min(plain, middle - start);
    saved = std::min(saved, peer::now() - middle);
  }
  peer::report(static_cast<double>(saved) / static_cast<double>(events), "ns/event", rows,
               std::to_string(100.0 * static_cast<double>(saved - plain) / static_cast<double>(plain)) +
                   "% over no saves");
}

/// The longest wait between two elements, once every key has come.
struct Gaps {
  std::atomic<i64> longest{0};
  std::atomic<bool> has_all_keys{false};
  i64 last = 0;
};

/// Reports the longest stall of a run whose windows never end, and how long the next run takes to begin.
void time_save_of_keys(i64 keys) {
  Gaps gaps;
  const auto watched = [&gaps, keys](i64 i) {
    if (i >= keys && i % 256 == 0) {
      const i64 now = peer::now();
      if (gaps.has_all_keys.exchange(true)) gaps.longest = std::max(gaps.longest.load(), now - gaps.last);
      gaps.last = now;
    }
    return i % keys;
  };
  const auto counts =
      flow::window_by_time(Windows::tumbling(1h), std::identity{}, agg::count(), {.max_open = keys});
  const Runnable<Future<i64>> stream = source::iota(i64{0}, INT64_MAX) | flow::map(watched) |
                                       flow::on_event_time([](i64 /*key*/) { return 0s; }, counts) |
                                       sink::fold(i64{0}, count_all);
  const Scratch scratch;
  const Checkpoints saved{scratch / "state"};
  Runtime rt;
  const auto first = stream.run(rt, saved);
  while (!gaps.has_all_keys) std::this_thread::sleep_for(10ms);
  std::this_thread::sleep_for(3500ms);
  first.cancel();
  first.wait();
  const i64 stall = gaps.longest;

  const i64 start = peer::now();
  const auto second = stream.run(rt, saved);
  const i64 restore = peer::now() - start;
  second.cancel();
  second.wait();
  peer::report(static_cast<double>(stall) / 1e6, "ms", keys,
               "restored in " + std::to_string(restore / 1'000'000) + " ms");
}

const Registration saved_q5{{.name = "save_q5",
                             .size = 50'000'000,
                             .penstock = time_saved_q5,
                             .checksum =
                                 [](i64 events) {
                                   Runtime rt;
                                   return q5_of(events).run(rt).get();
                                 },
                             .size_matters = false}};
const Registration saved_keys{
    {.name = "save_keys", .size = 1'000'000, .penstock = time_save_of_keys, .checksum = std::identity{}}};

}  // namespace
}  // namespace bench
