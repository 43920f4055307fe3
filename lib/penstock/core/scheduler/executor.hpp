#pragma once

#include <penstock/core/support/one_copy.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

namespace penstock::detail {

/// What a job wants after a slice.
enum class Turn : unsigned char { again, wait, done };

/// Work that an actor does a slice at a time.
class Job {
 public:
  virtual Turn run_slice() noexcept = 0;

 protected:
  ~Job() = default;
};

class Semaphore;

struct Rouse {
  void operator()(Semaphore* sleeper) const noexcept;
};
/// A sleeping thread, if any, that is woken when this goes. That takes a system call, so a caller that holds
/// a lock keeps it until the lock is free.
using Wakeup = std::unique_ptr<Semaphore, Rouse>;

/// The actor that runs one job. It exists until the job has answered `done`.
class Actor {
 public:
  /// Queues one slice. Legal once at the start, and once after each `wait`.
  virtual Wakeup schedule() noexcept = 0;
  [[nodiscard]] virtual std::uint64_t number() const = 0;

 protected:
  ~Actor() = default;
};

/// Where actors come from: CAF in a `Runtime`, the test's own thread on virtual time.
class Executor {
 public:
  virtual ~Executor() = default;

  virtual Actor& spawn(Job& job) = 0;
  /// The same for an actor that may run beside the others, even if those take turns.
  virtual Actor& spawn_parallel(Job& job) { return spawn(job); }
  /// Runs `body` in an actor with a thread of its own. The executor's destructor waits for it.
  virtual void spawn_detached(std::function<void()> body) = 0;
  /// Whether an actor is waiting for this thread, so that the one that has it should not dawdle.
  [[nodiscard]] virtual bool has_backlog() const = 0;

  /// How many threads run its actors, or 1 if that is not known.
  [[nodiscard]] virtual std::size_t threads() const { return 1; }
  [[nodiscard]] virtual bool knows_its_threads() const { return false; }

  /// Told, under the pool's or the guard's lock, when a job has ended, a guard has run out of tasks, or
  /// either has begun to wait for a future.
  virtual void blocking_job_rests() noexcept {}

  /// The executor to which this thread belongs, or null.
  PENSTOCK_ONE_COPY static inline constinit thread_local const Executor* current = nullptr;
};

}  // namespace penstock::detail
