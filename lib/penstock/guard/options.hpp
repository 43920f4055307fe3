#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/count.hpp>

#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <limits>
#include <optional>

namespace penstock {

/// A priority is any `int`, and the higher goes first. These have names.
namespace priority {
inline constexpr int lowest = std::numeric_limits<int>::min();
inline constexpr int low = -100;
inline constexpr int normal = 0;
inline constexpr int high = 100;
inline constexpr int highest = std::numeric_limits<int>::max();
}  // namespace priority

struct TaskOptions {
  /// A task with a higher priority goes first.
  int priority = penstock::priority::normal;
  /// For a task that emits: how many elements may wait for the stream before `emit` does.
  /// By default 256, or fewer once they own 4 MiB.
  std::optional<Count> buffer{};
  /// For a task that emits: how long `emit` waits for room before the task fails.
  Duration stall = std::chrono::seconds{10};
};

struct GuardFlowOptions {
  /// Of each task; the higher goes first.
  int priority = penstock::priority::normal;
  /// How many elements may be queued, running, or waiting with their results; fewer once they own 32 MiB.
  Count in_flight = 1;
  /// For tasks that emit: how many elements may wait for the stream, as in `TaskOptions`.
  std::optional<Count> buffer{};
  /// For tasks that emit: how long `emit` waits for room before the task fails.
  Duration stall = TaskOptions{}.stall;
};

/// A poll that failed, or that took so long that others were merged into it.
struct PollMiss {
  std::exception_ptr failure{};  ///< null if it succeeded
  std::size_t failures = 0;      ///< in a row, this one included
  std::size_t merged = 0;        ///< how many more polls fell due before it ended
  Duration wait{};               ///< until the next
};

struct PollOptions {
  /// The time from one poll to the next.
  Duration every = std::chrono::seconds{1};
  /// The least wait after a failure. It doubles with each further one, up to `max_backoff`.
  Duration backoff = std::chrono::seconds{1};
  /// The wait after a failure doubles up to this.
  Duration max_backoff = std::chrono::minutes{1};
  /// Of each poll; the higher goes first.
  int priority = penstock::priority::low;
  /// If it throws, the stream fails. If not given, the first of a row of failures is logged, and its end.
  std::function<void(const PollMiss&)> on_miss{};
};

template <class R>
struct GuardOptions {
  /// How many tasks of one priority may be queued before `submit` refuses another. Each priority has
  /// its own room, so polls cannot lock out an urgent task; all together have 16 times as much.
  Count capacity = 250'000;
  /// Runs when a task is waiting, before the guard chooses which. If it throws, that task fails unrun.
  std::function<void(R&)> prepare{};
  /// Runs before `prepare` if the last task threw. If it throws too, the next task fails unrun, and
  /// it is tried again for the one after.
  std::function<void(R&)> recover{};
  /// Runs on the thread that closes the guard, perhaps beside a task, to make that task return.
  std::function<void(R&)> interrupt{};
  /// Runs again and again while no task is waiting, in place of sleep, so it should block.
  std::function<void(R&)> idle{};
  /// Needed with `idle`. Runs on any thread, to make the `idle` in progress, or else the next, return.
  std::function<void(R&)> wake{};
  /// Runs last of all, on the guard's thread, however the guard ended. No `interrupt` comes after it starts.
  std::function<void(R&)> finish{};
  /// Runs on the thread that calls `close(last)`, perhaps beside a task or a hook, to make `recover` and
  /// `prepare` brief from then on.
  std::function<void(R&)> hurry{};
};

}  // namespace penstock
