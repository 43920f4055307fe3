#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/flow/detail/timers.hpp>

namespace penstock::detail {

template <class In>
struct TakeWithin : Stage<In, In> {
  static constexpr bool bounds_upstream = true;

  Duration time;
  Countdown taking{};

  void start(Context& context) { taking.begin_once(context, time); }
  Ack ready(auto& next) { return taking.ends_stage(next.context()) ? Ack::stop : next.ready(); }
  Ack push(In&& element, auto& next) {
    return taking.over_by_now(next.context()) ? Ack::stop : next.push(std::move(element));
  }

  void persist(Archive& archive) { taking.persist(archive); }
};

template <class In>
struct DropWithin : Stage<In, In> {
  Duration time;
  Countdown dropping{};

  void start(Context& context) { dropping.begin_once(context, time); }
  Ack ready(auto& next) {
    dropping.over(next.context());
    return next.ready();
  }
  Ack push(In&& element, auto& next) {
    return dropping.over_by_now(next.context()) ? next.push(std::move(element)) : Ack::more;
  }

  void persist(Archive& archive) { dropping.persist(archive); }
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Passes the elements that come less than `time` after the start, then completes.
///
///     source::tick(10ms) | flow::take_within(35ms)   // 0 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when the time is over, or when upstream does
/// Cancels        upstream as it completes
/// Holds          nothing
/// Pekko          takeWithin
/// Rx             take(time)
inline auto take_within(Duration time, Where where = Where::current()) {
  require(time >= Duration::zero(), "flow::take_within needs a time that is not negative");
  return make<detail::TakeWithin>({"flow::take_within", where}, time);
}

/// Drops the elements that come less than `time` after the start.
///
///     source::tick(10ms) | flow::drop_within(35ms) | flow::take(2)   // 3 4
///
/// Emits          when upstream does, once the time is over
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          dropWithin
/// Rx             skip(time)
inline auto drop_within(Duration time, Where where = Where::current()) {
  require(time >= Duration::zero(), "flow::drop_within needs a time that is not negative");
  return make<detail::DropWithin>({"flow::drop_within", where}, time);
}

}  // namespace penstock::flow
