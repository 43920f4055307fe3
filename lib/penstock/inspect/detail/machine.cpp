#include <penstock/inspect/detail/machine.hpp>

#include <penstock/flow/boundary.hpp>
#include <penstock/flow/map.hpp>
#include <penstock/inspect/detail/text.hpp>
#include <penstock/sink/fold.hpp>
#include <penstock/source/iota.hpp>

#include <algorithm>
#include <ctime>
#include <vector>

namespace penstock::detail::survey {
namespace {

/// The processor time that this thread has had.
Duration own_processor_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

/// Keeps the thread busy, and returns the seconds for which it had a core.
double compute_until(TimePoint deadline) {
  const Duration before = own_processor_time();
  while (std::chrono::steady_clock::now() < deadline) {
  }
  return seconds(own_processor_time() - before);
}

}  // namespace

double seconds_to_cross_a_boundary(Engine& engine) {
  constexpr int elements = 20'000;
  const auto stream = source::iota(0, elements) | flow::boundary() | sink::count();
  Duration least = Duration::max();
  for (int i = 0; i < 3; ++i) {
    const TimePoint began = std::chrono::steady_clock::now();
    stream.run(engine).get();
    least = std::min(least, std::chrono::steady_clock::now() - began);
  }
  return seconds(least) / elements;
}

double free_cores(Engine& engine, std::size_t wanted, Duration length) {
  const TimePoint deadline = std::chrono::steady_clock::now() + length;
  const auto stream = source::iota(0, 1) | flow::map([deadline](int) { return compute_until(deadline); }) |
                      sink::fold(0.0, std::plus{});
  std::vector<Future<double>> runs;
  while (runs.size() < wanted) runs.push_back(stream.run(engine));
  double busy = 0;
  for (const Future<double>& run : runs) busy += run.get();
  return busy / seconds(length);
}

}  // namespace penstock::detail::survey
