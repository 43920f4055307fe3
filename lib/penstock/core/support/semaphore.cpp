#include <penstock/core/support/semaphore.hpp>

#include <penstock/core/support/timed_wait.hpp>

#include <cerrno>

namespace penstock::detail {

bool Semaphore::acquire_by(std::chrono::steady_clock::time_point deadline) noexcept {
  const std::optional<timespec> until = monotonic_time(deadline);
  while ((until ? sem_clockwait(&semaphore_, CLOCK_MONOTONIC, &*until) : sem_wait(&semaphore_)) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

}  // namespace penstock::detail
