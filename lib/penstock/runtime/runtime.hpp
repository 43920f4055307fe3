#pragma once

#include <penstock/core/scheduler/engine.hpp>

#include <cstddef>

namespace caf {
class actor_system;
}

namespace penstock {

namespace detail {
class Scheduler;
}

struct RuntimeOptions {
  std::size_t threads = 0;  ///< that run streams, at most 1,024; 0 for each core that the process may use
  std::size_t blocking_threads = detail::BlockingLimits{}.threads;  ///< 1 to 4,096; beyond that, jobs queue
  std::size_t blocking_queue =
      detail::BlockingLimits{}.queued;                     ///< beyond that, jobs fail as `BufferOverflow`
  Duration blocking_idle = detail::BlockingLimits{}.idle;  ///< after which a blocking thread retires
};

/// A CAF actor system, and the clock of the streams that run on it. Destroying it aborts the
/// streams that still run, says so in the log, and waits until their code has returned and
/// every blocking job has run.
class Runtime : public Engine {
 public:
  explicit Runtime(const RuntimeOptions& options = {});
  /// Runs the streams on the scheduler of `system`, which must outlive it. `threads` must be 0.
  explicit Runtime(caf::actor_system& system, const RuntimeOptions& options = {});
  ~Runtime();

  /// Any thread may spawn actors in it. A runtime that owns it waits for them when it is destroyed.
  [[nodiscard]] caf::actor_system& actor_system() const;

 private:
  Runtime(const RuntimeOptions& options, const std::shared_ptr<detail::Scheduler>& scheduler,
          caf::actor_system* borrowed);
};

}  // namespace penstock
