#pragma once

#include <penstock/core/dated_time.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/flow/detail/calendar_offset.hpp>

#include <utility>

namespace penstock::detail {

template <class In>
struct AddTimestamp : Stage<In, std::pair<In, DatedTime>> {
  static constexpr bool stateless = true;

  CalendarOffset offset{};

  Ack push(In&& element, auto& next) {
    const TimePoint now = next.context().now();
    return next.push({std::move(element), DatedTime{now, offset.at(now, next.context())}});
  }
};

template <class In>
struct TimeInterval : Stage<In, std::pair<In, Duration>> {
  TimePoint last{};

  void start(Context& context) { last = context.now(); }
  Ack push(In&& element, auto& next) {
    const TimePoint now = next.context().now();
    return next.push({std::move(element), now - std::exchange(last, now)});
  }
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Pairs each element with the time at which it passes. That is a `DatedTime`: a `TimePoint` on the stream's
/// clock, whose date `calendar_time` gives.
///
///     source::tick(10ms) | flow::timestamp() | flow::take(3) |
///         flow::map([](auto stamped) { return stamped.second.time_since_epoch() / 1ms; })   // 10 20 30
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Rx             timestamp
inline auto timestamp(Where where = Where::current()) {
  return make<detail::AddTimestamp>({"flow::timestamp", where});
}

/// Pairs each element with the `Duration` since the one before it, or since the start.
///
///     source::tick(10ms) | flow::time_interval() | flow::take(3) |
///         flow::map([](auto timed) { return timed.second / 1ms; })   // 10 10 10
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Rx             timeInterval
inline auto time_interval(Where where = Where::current()) {
  return make<detail::TimeInterval>({"flow::time_interval", where});
}

}  // namespace penstock::flow
