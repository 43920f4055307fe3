#pragma once

#include <penstock/core/fifo.hpp>
#include <penstock/core/scheduler/executor.hpp>
#include <penstock/core/waker.hpp>

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

namespace penstock::detail {

/// The actors of a playback's queries. One stage of the host runs them, one slice at a time, and so
/// knows when they have all come to rest.
class SerialExecutor final : public Executor {
 public:
  explicit SerialExecutor(Executor& host) : host_(host) {}

  Actor& spawn(Job& job) override;
  Actor& spawn_parallel(Job& job) override { return host_.spawn_parallel(job); }
  void spawn_detached(std::function<void()> body) override;
  [[nodiscard]] bool has_backlog() const override { return true; }
  void blocking_job_rests() noexcept override;

  /// `driver` wakes the stage that runs the actors.
  void open(Waker driver);
  /// From now on the host runs them. They must have been told to end.
  void close();

  /// Runs one slice. Returns false if no actor had work.
  bool run_one();
  /// Has the driver woken by the next actor that gets work. Returns false if one has work already.
  bool sleep();

  [[nodiscard]] bool has_work() const { return has_work_.load(std::memory_order_acquire); }
  [[nodiscard]] bool has_actors() const { return alive_ != 0; }
  /// Whether a blocking job has ever been started.
  [[nodiscard]] bool has_threads() const { return has_threads_.load(std::memory_order_relaxed); }

 private:
  class Queued;

  Executor& host_;
  std::atomic<std::uint64_t> spawned_{0};
  std::atomic<std::size_t> alive_{0};
  std::atomic<bool> has_work_{false};
  std::atomic<bool> has_threads_{false};
  std::mutex mutex_;
  Fifo<Queued*> queue_;
  Waker driver_;
  bool asleep_ = false;
  bool closed_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace penstock::detail
