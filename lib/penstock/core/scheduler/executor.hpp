#pragma once

#include <cstdint>
#include <functional>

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

/// The actor that runs one job. It exists until the job has answered `done`.
class Actor {
 public:
  /// Queues one slice. Legal once at the start, and once after each `wait`.
  virtual void schedule() noexcept = 0;
  [[nodiscard]] virtual std::uint64_t number() const = 0;

 protected:
  ~Actor() = default;
};

/// Where actors come from: CAF in a `Runtime`, the test's own thread on virtual time.
class Executor {
 public:
  virtual ~Executor() = default;

  virtual Actor& spawn(Job& job) = 0;
  /// Runs `body` in an actor with a thread of its own. The executor's destructor waits for it.
  virtual void spawn_detached(std::function<void()> body) = 0;
  /// Whether some actor is waiting for a thread, so that no other should dawdle.
  [[nodiscard]] virtual bool has_backlog() const = 0;

  /// Told, under the blocking pool's lock, when a job has ended or has begun to wait for a future.
  virtual void blocking_job_rests() noexcept {}

  /// The executor to which this thread belongs, or null.
  static inline constinit thread_local const Executor* current = nullptr;
};

}  // namespace penstock::detail
