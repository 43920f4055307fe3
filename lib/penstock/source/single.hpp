#pragma once

#include <penstock/core/operator.hpp>

#include <concepts>
#include <exception>
#include <utility>

namespace penstock::detail {

template <class T>
struct Single : Stage<void, T> {
  static constexpr bool ends_for_good = true;
  static constexpr bool never_waits = true;

  T value;

  PENSTOCK_INLINE Ack ready(auto& next) {
    if (!next.wants()) return Ack::pause;
    next.push(std::move(value));
    return Ack::stop;
  }

  static void persist(Archive& /*archive*/) {}
};

template <class T>
struct Ended : Stage<void, T> {
  static constexpr bool never_waits = true;

  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;
  std::exception_ptr error;

  Ack ready(auto& next) { return next.fail(error); }

  static void persist(Archive& /*archive*/) {}
};

template <class T>
struct Never : Stage<void, T> {
  static constexpr bool only_paces = true;
  static constexpr AtShutdown at_shutdown = AtShutdown::complete;
  static constexpr bool loses_nothing = true;
  Waker silence{};  // which is meant, and no deadlock

  void start(Context& context) { silence = context.waker(); }
  Ack ready(auto& /*next*/) { return Ack::pause; }

  static void persist(Archive& /*archive*/) {}
};

}  // namespace penstock::detail

namespace penstock::source {

/// Emits one element.
///
///     source::single(7)   // 7
///
/// Emits          `value`, on demand
/// Completes      with it
/// Holds          the value
/// Pekko          Source.single
/// Rx             just
template <Element T>
auto single(T value, Where where = Where::current()) {
  return make<detail::Single<T>>({"source::single", where}, std::move(value));
}

/// Completes at once.
///
///     source::empty<int>()   // nothing
///
/// Emits          nothing
/// Completes      at once, without waiting for demand
/// Holds          nothing
/// Pekko          Source.empty
/// Rx             empty
template <Element T>
auto empty(Where where = Where::current()) {
  return make<detail::Ended<T>>({"source::empty", where}, std::exception_ptr{});
}

/// Fails at once with `error`, an exception or a `std::exception_ptr`.
///
///     source::failed<int>(std::runtime_error{"no sensor"})   // fails: no sensor
///
/// Emits          nothing
/// Completes      never; it fails without waiting for demand
/// Holds          the error
/// Pekko          Source.failed
/// Rx             error
template <Element T, Throwable E>
auto failed(E error, Where where = Where::current()) {
  return make<detail::Ended<T>>({"source::failed", where}, detail::to_exception_ptr(std::move(error)));
}

/// Stays silent until it is stopped.
///
///     source::never<int>() | flow::take(0)   // nothing
///
/// Emits          nothing
/// Completes      when the runtime shuts down
/// Holds          nothing
/// Pekko          Source.never
/// Rx             never
template <Element T>
auto never(Where where = Where::current()) {
  return make<detail::Never<T>>({"source::never", where});
}

}  // namespace penstock::source
