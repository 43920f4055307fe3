#pragma once

#include <penstock/core/checkpoint/archive.hpp>
#include <penstock/core/context.hpp>
#include <penstock/flow/detail/calendar_offset.hpp>
#include <penstock/hot/detail/deadlines.hpp>
#include <penstock/hot/windows.hpp>

#include <cstddef>
#include <optional>

namespace penstock::detail {

/// The time by which windows of a fixed length are kept. On event time it is the stream's own. On a live
/// runtime it is the calendar's, so that they begin on the minute and a save outlasts a reboot.
///
/// When the system clock is stepped forward so is this time, and windows end. When it is stepped back, open
/// windows must not wait for it to catch up. This time then runs ahead of the calendar by a *lead* of whole
/// steps, which is taken off the dates of all that come out.
class WindowClock {
 public:
  explicit WindowClock(Duration step) : step_(step) {}

  /// Looks for a step of the system clock.
  void follow(const Context& context);
  /// The calendar is `offset` ahead of the stream's clock, which shows `now`.
  void set(TimePoint now, Duration offset);
  /// The time on the stream's clock at which to look again.
  [[nodiscard]] TimePoint good_until() const { return calendar_.good_until(); }
  [[nodiscard]] Duration offset() const { return offset_; }

  [[nodiscard]] TimePoint from_stream(TimePoint time) const { return later(time, offset_ + lead_); }
  [[nodiscard]] TimePoint to_stream(TimePoint time) const { return shifted(time, -(offset_ + lead_)); }
  [[nodiscard]] DatedTime stamp(TimePoint time) const { return {to_stream(time), offset_}; }
  [[nodiscard]] Pane pane_at(const Windows& windows, TimePoint time) const;

  /// What it showed when it was last followed. A save keeps this, in case the calendar is behind it by then.
  TimePoint shown = TimePoint::min();

 private:
  Duration step_;  // zero for sessions
  CalendarOffset calendar_;
  Duration offset_{};
  Duration lead_{};
  bool is_set_ = false;
};

/// Saves what kind of windows a stage has, or refuses a save of other ones.
void persist_kind(Archive& archive, const Windows& windows);

/// Days differ from zone to zone, and a save cannot hold a zone. So a saved day is checked against `windows`.
class DayCheck {
 public:
  explicit DayCheck(const Windows& windows) : windows_(windows) {}

  /// False for a day of another zone, and for one that a lead has shifted over a change of the clocks.
  bool fits(TimePoint start, TimePoint end) {
    if (windows_.step() != std::chrono::days{1} || windows_.overlap()) return true;
    if (!last_ || last_->start != start) last_ = windows_.pane_at(start);
    return last_->start == start && last_->end == end;
  }
  /// Throws `SaveDoesNotFit`.
  void require_fit(TimePoint start, TimePoint end);

 private:
  const Windows& windows_;
  std::optional<Pane> last_;
};

[[noreturn]] void throw_too_many_windows(std::size_t max_open);

/// How many values the windows of a stage hold.
struct OpenCount {
  std::size_t most;
  std::size_t now = 0;

  void require_room() const {
    if (now >= most) throw_too_many_windows(most);
  }
};

}  // namespace penstock::detail
