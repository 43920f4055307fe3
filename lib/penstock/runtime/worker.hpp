#pragma once

#include <penstock/core/scheduler/alarms.hpp>
#include <penstock/core/support/semaphore.hpp>
#include <penstock/core/support/spinning.hpp>
#include <penstock/runtime/run_queue.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

namespace penstock::detail {

class Scheduler;

/// Alarms on real time, which any thread may ring.
class SteadyAlarms final : public Alarms {
 public:
  [[nodiscard]] TimePoint now() const override { return std::chrono::steady_clock::now(); }

  void ring_those_due(TimePoint time) {
    if (earliest() > time) return;
    const std::lock_guard one_at_a_time{ringer_};
    ring(time);
  }

 private:
  std::mutex ringer_;
};

/// What belongs to one thread of a scheduler. The parts that others look at have cache lines of their own.
struct Worker : Listed<Worker> {
  /// Counts a step that involves another thread.
  void note_shared_step() { shared_steps.fetch_add(1, std::memory_order_relaxed); }

  Scheduler* scheduler = nullptr;
  std::size_t number = 0;
  bool is_asleep = false;  ///< it is in the scheduler's list of sleepers, and under that lock
  Semaphore wake;

  alignas(64) RunQueue queue;
  std::atomic<std::uint64_t> shared_steps{0};

  alignas(64) SteadyAlarms alarms;

  // For its own thread.
  alignas(64) bool is_in_turn = false;
  bool is_searching = false;
  std::size_t neighbour = 0;  ///< the last that it has compared its load with
  TimePoint compared_at{};
  SpinPolicy spin_policy;
};

}  // namespace penstock::detail
