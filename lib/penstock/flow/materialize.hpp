#pragma once

#include <penstock/core/operator.hpp>

#include <exception>
#include <optional>

namespace penstock {

/// One event of a stream, as a value: an element, a failure, or with neither, completion.
template <Element T>
struct Notification {
  using value_type = T;

  std::optional<T> element{};
  std::exception_ptr error{};
};

namespace detail {

template <class In>
struct ToNotifications : Stage<In, Notification<In>> {
  Ack push(In&& element, auto& next) {
    return next.push(Notification<In>{std::optional<In>{std::in_place, std::move(element)}});
  }
  void complete(auto& next) { next.push(Notification<In>{}); }
  void fail(const std::exception_ptr& error, auto& next) {
    next.push(Notification<In>{.error = error});
    next.recover();
  }
};

template <class In>
struct FromNotifications : Stage<In, typename In::value_type> {
  Ack push(In&& event, auto& next) {
    return event.element && !event.error ? next.push(std::move(*event.element)) : next.fail(event.error);
  }
};

template <class In, bool Aloud>
auto needs(Generic<FromNotifications>* /*stage*/) {
  PENSTOCK_NEED("flow::dematerialize: an element must be a Notification",
                std::same_as<In, Notification<typename In::value_type>>)
  return Met{};
}

}  // namespace detail

namespace flow {

/// Emits a `Notification` of each element, and one of how upstream ended. It has nothing to do with
/// materialized values.
///
///     source::iota(1, 3) | flow::materialize() | flow::map([](auto event) { return event.element; })
///     // 1 2 none
///
/// Emits          when upstream emits, completes or fails
/// Backpressures  when downstream does
/// Completes      with the notification of the ending, also of a failure
/// Cancels        when downstream does
/// Holds          that last notification, until it is wanted
/// Rx             materialize
inline auto materialize(Where where = Where::current()) {
  return make<detail::ToNotifications>({"flow::materialize", where});
}

/// Turns each `Notification` back into the event that it stands for.
///
///     source::from(std::vector<Notification<int>>{{1}, {}, {2}}) | flow::dematerialize()   // 1
///
/// Emits          the element of each notification that has one
/// Backpressures  when downstream does
/// Completes      or fails at the notification of an ending, or when upstream does
/// Cancels        upstream as it ends
/// Holds          nothing
/// Rx             dematerialize
inline auto dematerialize(Where where = Where::current()) {
  return make<detail::FromNotifications>({"flow::dematerialize", where});
}

}  // namespace flow
}  // namespace penstock
