#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/codec/custom.hpp>

#include <chrono>
#include <concepts>
#include <string>
#include <string_view>

namespace penstock {

/// A time on a stream's clock that also knows its date. A live runtime's clock counts from the machine's
/// start, so a plain `TimePoint` of it has none.
class DatedTime : public TimePoint {
 public:
  constexpr DatedTime() = default;
  constexpr DatedTime(TimePoint time, Duration calendar_offset = {})
      : TimePoint(time), calendar_offset_(calendar_offset) {}

  /// How far the calendar was ahead of the stream's clock. It is zero on event time and on virtual time.
  [[nodiscard]] constexpr Duration calendar_offset() const { return calendar_offset_; }

  template <class Rep, class Period>
    requires std::convertible_to<std::chrono::duration<Rep, Period>, Duration>
  friend constexpr DatedTime operator+(const DatedTime& time,
                                       const std::chrono::duration<Rep, Period>& delay) {
    return DatedTime{TimePoint{time} + delay, time.calendar_offset_};
  }
  template <class Rep, class Period>
    requires std::convertible_to<std::chrono::duration<Rep, Period>, Duration>
  friend constexpr DatedTime operator-(const DatedTime& time,
                                       const std::chrono::duration<Rep, Period>& delay) {
    return DatedTime{TimePoint{time} - delay, time.calendar_offset_};
  }

 private:
  Duration calendar_offset_{};
};

/// The date of an event's time, if the events have calendar times.
constexpr std::chrono::sys_time<Duration> calendar_time(TimePoint time) {
  return std::chrono::sys_time<Duration>{time.time_since_epoch()};
}

/// The date of a window's start or end, or of what `flow::timestamp` gave, on a live runtime too.
constexpr std::chrono::sys_time<Duration> calendar_time(const DatedTime& time) {
  return std::chrono::sys_time<Duration>{detail::later(time, time.calendar_offset()).time_since_epoch()};
}

template <>
struct Codec<DatedTime> {
  static std::string name() { return "timestamp"; }
  static std::string encode(const DatedTime& time);
  static DatedTime decode(std::string_view bytes);
};

}  // namespace penstock
