#pragma once

#include <penstock/core/checkpoint/archive.hpp>
#include <penstock/core/context.hpp>

namespace penstock::detail {

/// Saves or restores the origin of the stream's clock. Returns what to add to a time that is being restored.
inline Duration shift_of_saved_times(Archive& archive) {
  TimePoint origin{};
  archive.time(origin);
  return origin.time_since_epoch();
}

/// The end of time stays where it is.
constexpr TimePoint shifted(TimePoint time, Duration shift) {
  return time == TimePoint::max() ? time : later(time, shift);
}

/// Tells a stage with many deadlines which of them have come, also once its upstream has ended. The stage
/// asks only about its earliest, so it keeps one alarm.
class Deadlines {
 public:
  /// All will come: in their time where that costs nothing, and otherwise at once.
  void complete(const Context& context) {
    if (context.cut_short()) return fail(context);
    ended_ = true;
    if (!context.time_runs_out()) passed_ = TimePoint::max();
  }
  /// Those that have not come yet never will, since elements that belong before them may be missing.
  void fail(const Context& context) {
    ended_ = true;
    last_ = passed_ = context.now();
  }

  [[nodiscard]] bool upstream_has_ended() const { return ended_; }
  [[nodiscard]] bool will_come(TimePoint deadline) const { return deadline <= last_; }

  /// If not, the stage's `ready` is called by then.
  [[nodiscard]] bool has_come(TimePoint deadline, Context& context) {
    if (deadline <= passed_) return true;
    if (deadline == TimePoint::max()) return ended_;
    if (!context.reached(deadline)) return false;
    passed_ = deadline;
    return true;
  }

 private:
  TimePoint passed_ = TimePoint::min();
  TimePoint last_ = TimePoint::max();
  bool ended_ = false;
};

}  // namespace penstock::detail
