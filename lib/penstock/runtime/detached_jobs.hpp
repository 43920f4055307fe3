#pragma once

#include <penstock/core/engine/executor.hpp>

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>

namespace penstock::detail {

/// Counts the functions that run on threads of their own.
class DetachedJobs {
 public:
  /// A job that runs `body` in its one slice, and then frees itself.
  Job& job_of(std::function<void()> body);
  /// Waits until each has returned and its captures are gone.
  void wait_for_all();

 private:
  class Once;

  std::mutex mutex_;
  std::condition_variable none_left_;
  std::size_t running_ = 0;
};

}  // namespace penstock::detail
