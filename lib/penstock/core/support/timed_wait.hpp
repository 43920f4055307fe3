#pragma once

// Waits with a deadline on the steady clock. Some builds of libstdc++, such as conda-forge's, turn the
// deadline of `wait_until` into a time of the system clock. A far one then overflows, so that the thread
// spins with the lock held, and any other moves when that clock is stepped.

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <optional>

namespace penstock::detail {

/// The deadline on `CLOCK_MONOTONIC`, or none if it will never come.
std::optional<timespec> monotonic_time(std::chrono::steady_clock::time_point deadline) noexcept;

/// Returns false if the deadline has come. Like any wait on a condition, it may return for no reason.
bool wait_by(std::condition_variable& condition, std::unique_lock<std::mutex>& lock,
             std::chrono::steady_clock::time_point deadline) noexcept;

/// This kind of condition has no native handle, so it is given only deadlines that cannot overflow.
bool wait_by(std::condition_variable_any& condition, auto& lock,
             std::chrono::steady_clock::time_point deadline) {
  using Steady = std::chrono::steady_clock;
  const Steady::time_point now = Steady::now();
  condition.wait_until(lock, std::clamp(deadline, now, now + std::chrono::hours{1}));
  return Steady::now() < deadline;
}

/// Returns whether `done()` has become true.
bool wait_by(auto& condition, auto& lock, std::chrono::steady_clock::time_point deadline, const auto& done) {
  while (!done()) {
    if (!wait_by(condition, lock, deadline)) return done();
  }
  return true;
}

}  // namespace penstock::detail
