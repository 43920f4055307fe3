#pragma once

#include <semaphore.h>

#include <chrono>

namespace penstock::detail {

/// A POSIX semaphore. Unlike `std::binary_semaphore` it does not spin, and whoever has acquired it may
/// destroy it at once.
class Semaphore {
 public:
  Semaphore() { sem_init(&semaphore_, 0, 0); }
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;
  ~Semaphore() { sem_destroy(&semaphore_); }

  void release() noexcept { sem_post(&semaphore_); }
  /// Returns false if the time has come first.
  bool acquire_by(std::chrono::steady_clock::time_point deadline) noexcept;

 private:
  sem_t semaphore_{};
};

}  // namespace penstock::detail
