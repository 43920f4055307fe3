#pragma once

#include <penstock/core/operator.hpp>

#include <utility>

namespace penstock::detail {

template <class In>
struct Timestamp : Stage<In, std::pair<In, TimePoint>> {
  Ack push(In&& element, auto& next) { return next.push({std::move(element), next.context().now()}); }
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

/// Pairs each element with the `TimePoint` at which it passes, on the stream's clock.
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
  return make<detail::Timestamp>({"flow::timestamp", where});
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
