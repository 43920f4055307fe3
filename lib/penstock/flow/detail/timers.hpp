#pragma once

// Timers for stages. They wait on the stage's alarm, so that an element seldom costs a look at the clock.

#include <penstock/core/checkpoint/archive.hpp>
#include <penstock/core/context.hpp>

namespace penstock::detail {

/// A stretch of time that is either running or over. It is over until it is first begun.
class Countdown {
 public:
  void begin(Context& context, Duration length) {
    end_ = later(context.now(), length);
    over_ = context.reached(end_);
  }

  /// For `start`: `begin`, unless a save has restored it.
  void begin_once(Context& context, Duration length) {
    if (!std::exchange(has_begun_, true)) begin(context, length);
  }
  void persist(Archive& archive) {
    archive.time(end_);
    archive(over_, has_begun_);
  }
  /// As `begin`, but cheaper, for one that `ready` has found to be running.
  void prolong(const Context& context, Duration length) { end_ = later(context.now(), length); }

  /// For `ready`.
  bool over(Context& context) { return over_ = over_ || context.reached(end_); }

  /// The same for a stage that then ends. A punctual chain is offered its first element however late that
  /// comes.
  bool ends_stage(Context& context) { return over_ = !context.chain().awaits_first && over(context); }

  /// For `push`. An alarm that went off while upstream was blocked has interrupted the slice, so the
  /// clock is read only then.
  bool over_by_now(Context& context) {
    return over_ || (!context.keep_going(0) && !context.chain().is_punctual && over(context));
  }

 private:
  TimePoint end_{};
  bool over_ = true;
  bool has_begun_ = false;
};

/// Back-to-back periods on a fixed grid. It has an alarm only from `watch` to the end of that
/// period, so an idle stage sleeps.
class Periods {
 public:
  explicit Periods(Duration length) : length_(length) {}

  /// Begins the grid anew.
  void begin(const Context& context) { end_ = later(context.now(), length_); }
  /// For `start`: `begin`, unless a save has restored it.
  void begin_once(const Context& context) {
    if (!std::exchange(has_begun_, true)) begin(context);
  }
  void persist(Archive& archive) {
    archive.time(end_);
    archive(watched_, has_begun_);
  }

  /// Has `ended` tell when the present period has.
  void watch(Context& context) {
    if (std::exchange(watched_, true)) return;
    if (const Duration late = context.now() - end_; late >= Duration::zero()) {
      end_ = later(end_ + (late - late % length_), length_);
    }
    if (context.reached(end_)) context.wake();
  }

  /// For `ready`. True once for each period that was watched.
  bool ended(Context& context) { return watched_ && context.reached(end_) && std::exchange(watched_, false); }

 private:
  Duration length_;
  TimePoint end_{};
  bool watched_ = false;
  bool has_begun_ = false;
};

}  // namespace penstock::detail
