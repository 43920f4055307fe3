#include <penstock/core/support/timed_wait.hpp>

#include <pthread.h>

#include <cstdint>

namespace penstock::detail {

std::optional<timespec> monotonic_time(std::chrono::steady_clock::time_point deadline) noexcept {
  const std::chrono::nanoseconds time = std::max(deadline.time_since_epoch(), std::chrono::nanoseconds{0});
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  if (seconds.count() > INT32_MAX) return std::nullopt;  // 68 years after booting; the rest fits any `time_t`
  return timespec{static_cast<std::time_t>(seconds.count()), static_cast<long>((time - seconds).count())};
}

bool wait_by(std::condition_variable& condition, std::unique_lock<std::mutex>& lock,
             std::chrono::steady_clock::time_point deadline) noexcept {
  const std::optional<timespec> until = monotonic_time(deadline);
  if (!until) {
    condition.wait(lock);
    return true;
  }
  return pthread_cond_clockwait(condition.native_handle(), lock.mutex()->native_handle(), CLOCK_MONOTONIC,
                                &*until) == 0;
}

}  // namespace penstock::detail
