// The resident memory of streams that are doing nothing.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <penstock/penstock.hpp>
#include <string>
#include <thread>
#include <vector>

#include "workload.hpp"
#include "workloads/steps.hpp"

namespace bench {
namespace {

using namespace penstock;
using namespace std::chrono_literals;

// The checksum is the number of streams that were still waiting at the end.
void weigh_parked_streams(i64 count) {
  Runtime rt;
  (numbers(1) | mixed() | sum()).run(rt).get();
  const auto parked = source::never<i64>() | mixed() | sum();
  std::vector<Future<i64>> runs;
  runs.reserve(count);

  const i64 before = peer::resident_bytes();
  for (i64 i = 0; i < count; ++i) runs.push_back(parked.run(rt));
  std::this_thread::sleep_for(1s);
  const std::string cpu = peer::cpu_share([] { std::this_thread::sleep_for(1s); });
  const i64 growth = peer::resident_bytes() - before;

  const i64 waiting = count - std::ranges::count_if(runs, &Future<i64>::ready);
  peer::report(static_cast<double>(growth) / count, "bytes/stream", waiting, cpu);
  for (const auto& run : runs) run.cancel();
  rt.wait();
}

// RxJava's streams have no scheduler unless it is given a tuning, which is then their buffer.
const Registration idle_memory{{.name = "idle_memory",
                                .size = 10'000,
                                .penstock = weigh_parked_streams,
                                .checksum = std::identity{},
                                .peers = {{"pekko"}, {"rxjava", {128, 1}}}}};

// Enough for a boundary's window to reach its full size.
constexpr i64 taken_before_stall = 1'000'000;

/// Sums its first elements, and then asks for no more.
struct Stall : Stage<i64, void> {
  std::promise<i64>* stalled;
  i64 taken = 0;
  i64 total = 0;
  Waker waiting = {};  // Holding one says that the stall is meant, and no deadlock.

  void start(Context& context) { waiting = context.waker(); }
  Ack ready(auto& /*next*/) const { return taken < taken_before_stall ? Ack::more : Ack::pause; }
  Ack push(i64 x, auto& next) {
    total = peer::add(total, x);
    if (++taken == taken_before_stall) stalled->set_value(total);
    return ready(next);
  }
};

// The size is the length of the stall: memory is flat if the figure is the same at every size.
void weigh_stalled_stream(i64 milliseconds) {
  std::promise<i64> stalled;
  auto checksum = stalled.get_future();
  std::atomic<i64> produced{0};
  Runtime rt;
  (numbers(1) | flow::boundary() | sum()).run(rt).get();
  auto counted = flow::map([&](i64 x) {
    produced.store(x + 1, std::memory_order_relaxed);
    return x;
  });

  const i64 before = peer::resident_bytes();
  auto run =
      (numbers(INT64_MAX) | counted | mixed() | flow::boundary() | sink::stage(Stall{{}, &stalled})).run(rt);
  checksum.wait();
  std::this_thread::sleep_for(std::chrono::milliseconds{milliseconds});
  const i64 growth = peer::resident_bytes() - before;

  const std::string ahead = std::to_string(produced - taken_before_stall);
  peer::report(static_cast<double>(growth), "bytes", checksum.get(),
               "size in ms; " + ahead + " elements ahead");
  run.cancel();
  rt.wait();
}

const Registration stalled{
    {.name = "stalled", .size = 500, .penstock = weigh_stalled_stream, .checksum = [](i64) {
       return sum_of_mixed(taken_before_stall);
     }}};

}  // namespace
}  // namespace bench
