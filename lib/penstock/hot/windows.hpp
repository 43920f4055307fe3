#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/dated_time.hpp>

#include <chrono>
#include <functional>
#include <variant>

namespace penstock {

/// Says how far a place's clocks are ahead of UTC at a moment. It may be called from several threads at once.
using TimeZone = std::function<std::chrono::seconds(std::chrono::sys_seconds)>;

/// The time zone of this process, which the variable `TZ` or the system's settings name.
TimeZone local_zone();

namespace detail {

/// A stretch of time whose elements all fall in the same windows.
struct Pane {
  TimePoint start;
  TimePoint end;
  TimePoint first_start;  ///< of the earliest of those windows
  TimePoint first_end;
};

}  // namespace detail

/// Where windows begin and end. Those of a fixed length begin at multiples of their step, counted from the
/// start of 1970 in UTC. So an hour begins on the hour, on a live runtime and for events with calendar times.
class Windows {
 public:
  /// Tumbling windows: each begins when the one before it ends.
  static Windows tumbling(Duration length) { return sliding(length, length); }
  /// Sliding windows, also known as hopping windows: one begins at every `step`, so they overlap.
  static Windows sliding(Duration length, Duration step);
  /// Windows from midnight to midnight in `zone`. A day on which its clocks change is shorter or longer.
  static Windows days(TimeZone zone = local_zone());
  /// Session windows: one begins with an element, and ends when `gap` has passed without another.
  static Windows session(Duration gap);

  /// The same windows, each beginning later by `offset`. Sessions take none.
  [[nodiscard]] Windows with_offset(Duration offset) const;

  [[nodiscard]] bool are_sessions() const { return step_ == Duration::zero(); }
  [[nodiscard]] bool overlap() const { return !are_sessions() && step_ < length_; }
  /// For sessions, the gap.
  [[nodiscard]] Duration length() const { return length_; }
  [[nodiscard]] Duration step() const { return step_; }
  [[nodiscard]] Duration offset() const { return offset_; }
  /// For windows other than sessions.
  [[nodiscard]] detail::Pane pane_at(TimePoint time) const;

 private:
  Windows(Duration length, Duration step) : length_(length), step_(step) {}

  [[nodiscard]] detail::Pane day_at(TimePoint time) const;
  [[nodiscard]] TimePoint start_of(std::chrono::sys_days day) const;

  Duration length_;
  Duration step_;
  Duration offset_{};  // less than a step, and not negative
  TimeZone zone_;
};

/// What was made of the elements from `start` up to, but not including, `end`.
template <class Value, class Key = std::monostate>
struct Window {
  DatedTime start;
  DatedTime end;
  /// What `key_of` gave for its elements.
  Key key;
  /// The result of the aggregate or the fold.
  Value value;
};

}  // namespace penstock
