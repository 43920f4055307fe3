// How speed grows with threads, and what bursts cost the other cores.
#include <penstock/core/support/fence.hpp>
#include <penstock/penstock.hpp>
#include <penstock/runtime/process.hpp>

#include <sstream>
#include <thread>
#include <vector>

#include "workload.hpp"
#include "workloads/steps.hpp"

namespace bench {
namespace {

using namespace penstock;
using namespace std::chrono_literals;

constexpr i64 streams = 1000;

/// Nanoseconds for each element of many streams whose two actors wake each other for every element or two.
double time_wakes(std::size_t threads, i64 count, i64& checksum) {
  Runtime rt{{.threads = threads}};
  const auto stream = numbers(count / streams) | mixed() | flow::boundary({.buffer = 1}) | sum();
  std::vector<i64> passes;
  for (int pass = 0; pass < 7; ++pass) {
    const i64 start = peer::now();
    std::vector<Future<i64>> sums;
    for (i64 i = 0; i < streams; ++i) sums.push_back(stream.run(rt));
    rt.wait();
    passes.push_back(peer::now() - start);
    checksum = 0;
    for (const auto& one : sums) checksum = peer::add(checksum, one.get());
  }
  std::ranges::sort(passes);
  return static_cast<double>(passes[passes.size() / 2]) / static_cast<double>(count);
}

void time_each_thread_count(i64 count) {
  const std::size_t cores = detail::usable_cores();
  i64 checksum = 0;
  const double on_one = time_wakes(1, count, checksum);
  double time = on_one;
  std::ostringstream note;
  note << std::fixed << std::setprecision(2) << "speed by threads: 1: 1.00";
  for (std::size_t threads = 1; threads < cores;) {
    threads = std::min(2 * threads, cores);
    time = time_wakes(threads, count, checksum);
    note << ", " << threads << ": " << on_one / time;
  }
  peer::report(time, "ns/element", checksum, note.str());
}

i64 sum_of_all_streams(i64 count) {
  return static_cast<i64>(static_cast<peer::u64>(sum_of_mixed(count / streams)) * streams);
}

const Registration scaling{{.name = "scaling",
                            .size = 1'000'000,
                            .penstock = time_each_thread_count,
                            .checksum = sum_of_all_streams,
                            .size_matters = false}};

constexpr i64 burst = 2000;

/// `run(rt, n)` sends `n` bursts, one a millisecond, and returns how many elements came through.
Workload bursts_of(const char* name, std::uint64_t (*run)(Runtime&, i64)) {
  const auto count_fences = [run](i64 bursts) {
    Runtime rt;
    const auto before = detail::fences_of_all_threads();
    const i64 start = peer::now();
    const auto count = static_cast<i64>(run(rt, bursts));
    const auto fences = static_cast<double>(detail::fences_of_all_threads() - before);
    peer::report(1e9 * fences / static_cast<double>(peer::now() - start), "membarriers/s", count);
  };
  return {.name = name,
          .size = 2000,
          .penstock = count_fences,
          .checksum = [](i64 bursts) { return bursts * burst; },
          .size_matters = false};
}

i64 pause_before_a_burst(i64 x) {
  if (x % burst == 0) std::this_thread::sleep_for(1ms);
  return x;
}

std::uint64_t after_ticks(Runtime& rt, i64 bursts) {
  const auto spread = flow::flat_map_concat([](auto /*tick*/) { return numbers(burst); });
  return (source::tick(1ms) | flow::take(bursts) | spread | flow::boundary() | sink::count()).run(rt).get();
}

std::uint64_t after_blocking(Runtime& rt, i64 bursts) {
  return (numbers(bursts * burst) | flow::map(pause_before_a_burst) | flow::boundary() | sink::count())
      .run(rt)
      .get();
}

std::uint64_t into_a_subject(Runtime& rt, i64 bursts) {
  const Subject<i64> subject;
  const auto count = (subject.source() | sink::count()).run(rt);
  for (i64 x = 0; x < bursts * burst; ++x) subject.push(pause_before_a_burst(x));
  subject.complete();
  return count.get();
}

const Registration bursts{bursts_of("bursts", after_ticks)};
const Registration bursts_blocking{bursts_of("bursts_blocking", after_blocking)};
const Registration bursts_subject{bursts_of("bursts_subject", into_a_subject)};

}  // namespace
}  // namespace bench
