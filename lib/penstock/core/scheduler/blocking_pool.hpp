#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/scheduler/blocking_job.hpp>
#include <penstock/core/scheduler/executor.hpp>
#include <penstock/core/support/fork.hpp>

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

namespace penstock::detail {

struct BlockingLimits {
  std::size_t threads = 64;
  std::size_t queued = 1'000'000;
  Duration idle = std::chrono::seconds{10};
};

/// Threads for work that waits. They start on demand and retire when idle; past the limit, jobs
/// queue in order. A job that it has accepted runs, unless it is cancelled first.
///
/// A job that waits for a future may be waiting for one that is queued behind it. So it lends its
/// place, meanwhile, to the jobs that this could be: those of a stage or of another job, and any
/// whose own future a job has waited for.
class BlockingPool {
 public:
  /// Tells the calling thread's pool, if it has one, that it waits until `done()`. Throws if the
  /// pool has no more places to lend and nothing else in it is working.
  class Waiting : public Listed<Waiting> {
   public:
    explicit Waiting(std::function<bool()> done);
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;
    ~Waiting();

   private:
    friend class BlockingPool;
    std::function<bool()> done_;
  };

  BlockingPool(Executor& executor, const BlockingLimits& limits);
  ~BlockingPool();

  void submit(std::shared_ptr<BlockingJob> job);

  /// Whether the calling thread is one of this pool's.
  [[nodiscard]] bool is_current() const;
  /// Whether some job is running, other than waiting for a future that is not ready.
  [[nodiscard]] bool working() const;
  [[nodiscard]] std::size_t running() const;
  /// Waits until no job is left, or until `deadline`. Returns whether none is.
  bool wait_idle(TimePoint deadline);
  /// Such as `1 running and 0 queued: job at main.cpp:9`; empty if no job is left.
  [[nodiscard]] std::string unfinished() const;

  /// Sets the stop token of every job, now and later, and refuses all but those of stages and jobs.
  void request_stop();
  /// Refuses every job from now on, and lets the threads end. Returns false, and does not, unless idle.
  bool close();

 private:
  friend class BlockingJob;
  using JobPtr = std::shared_ptr<BlockingJob>;
  using Lock = std::unique_lock<std::mutex>;
  using Phase = BlockingJob::Phase;
  struct Sleeper;

  std::exception_ptr refusal(bool from_inside) const;
  JobPtr start_next();
  void dispatch(Lock& lock);
  void finish(BlockingJob& job);
  JobPtr unqueue(BlockingJob& job);
  [[nodiscard]] bool idle() const { return running_.empty() && queued_.empty(); }
  void work(JobPtr job);
  JobPtr await_job(Lock& lock);

  Executor& executor_;
  BlockingLimits limits_;
  mutable std::mutex mutex_;
  std::condition_variable none_running_;
  IntrusiveList<BlockingJob> queued_;
  IntrusiveList<BlockingJob, Borrowing> borrowers_;  // those of `queued_` that may borrow a place
  IntrusiveList<BlockingJob> running_;
  IntrusiveList<Waiting> lenders_;
  IntrusiveList<Sleeper> sleepers_;  // the last to arrive gets the next job, so the others can retire
  std::size_t queued_count_ = 0;
  std::size_t running_count_ = 0;
  std::size_t lent_ = 0;
  ProcessStamp process_;
  std::atomic<bool> stopping_{false};
  bool closed_ = false;
};

}  // namespace penstock::detail
