#include <penstock/core/support/semaphore.hpp>

#include <cerrno>
#include <cstdint>
#include <ctime>

namespace penstock::detail {

bool Semaphore::acquire_by(std::chrono::steady_clock::time_point deadline) noexcept {
  const std::chrono::nanoseconds time = deadline.time_since_epoch();
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const bool is_never = seconds.count() > INT32_MAX;  // 68 years after booting; it fits any `time_t`
  const timespec until{static_cast<std::time_t>(seconds.count()),
                       static_cast<long>((time - seconds).count())};
  while ((is_never ? sem_wait(&semaphore_) : sem_clockwait(&semaphore_, CLOCK_MONOTONIC, &until)) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

}  // namespace penstock::detail
