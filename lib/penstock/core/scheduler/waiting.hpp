#pragma once

#include <penstock/core/clock.hpp>

#include <functional>

namespace penstock::detail {

/// Counts its thread as running a stage, for user code that the scheduler runs outside any island.
class OnScheduler {
 public:
  OnScheduler();
  OnScheduler(const OnScheduler&) = delete;
  OnScheduler& operator=(const OnScheduler&) = delete;
  ~OnScheduler();
};

[[nodiscard]] bool in_a_stage();

/// Throws if this thread is running a stage: waiting there for `what` could hang the scheduler.
void refuse_to_wait_in_a_stage(const char* what);

/// Runs the streams of a runtime that has no threads, while the thread that made it would wait.
class Pump {
 public:
  Pump(const Pump&) = delete;
  Pump& operator=(const Pump&) = delete;

  /// The newest pump of this thread, or null. Null too inside a stage.
  static Pump* current();

  /// Works until `done()`, or until `deadline` in real time. Returns `done()`.
  virtual bool run_until(const std::function<bool()>& done, TimePoint deadline) = 0;
  /// The same, but it first does all there is to do, and the streams' own clock stands still.
  virtual bool settle_until(const std::function<bool()>& done, TimePoint deadline) = 0;

 protected:
  Pump();
  ~Pump();

 private:
  Pump* outer_;
};

}  // namespace penstock::detail
