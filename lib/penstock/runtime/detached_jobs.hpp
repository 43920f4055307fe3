#pragma once

#include <penstock/core/scheduler/executor.hpp>

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>

namespace penstock::detail {

/// Counts the functions that run on threads of their own.
class DetachedJobs {
 public:
  /// A job that runs `body` in its one slice.
  std::shared_ptr<Job> job_of(std::function<void()> body);
  /// Waits until each job has been destroyed.
  void wait_for_all();

 private:
  class Once;

  std::mutex mutex_;
  std::condition_variable none_left_;
  std::size_t running_ = 0;
};

}  // namespace penstock::detail
