#pragma once

#include <penstock/core/context.hpp>

#include <chrono>

namespace penstock::detail {

/// Follows `Context::calendar_offset`, which is too slow to read for each element. It knows of a step of the
/// system clock within a millisecond.
class CalendarOffset {
 public:
  Duration at(TimePoint now, const Context& context) {
    if (now >= good_until_) {
      good_until_ = context.on_calendar() ? now + std::chrono::milliseconds{1} : TimePoint::max();
      offset_ = context.calendar_offset();
    }
    return offset_;
  }
  /// The time on the stream's clock until which `at` gives the same.
  [[nodiscard]] TimePoint good_until() const { return good_until_; }

 private:
  Duration offset_{};
  TimePoint good_until_ = TimePoint::min();
};

}  // namespace penstock::detail
