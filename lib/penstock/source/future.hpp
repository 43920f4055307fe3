#pragma once

#include <penstock/core/awaited.hpp>
#include <penstock/core/operator.hpp>

#include <optional>

namespace penstock::detail {

template <class T>
struct FromFuture : Stage<void, ValueOrDone<T>> {
  static constexpr bool stateless = true;

  Awaited<T> awaited;

  Ack ready(auto& next) {
    const Future<T>* future = awaited.poll(next.context());
    if (!future || (!future->error() && !next.wants())) return Ack::pause;
    next.push(element_from(awaited.take()));
    return Ack::stop;
  }
};

template <class T>
struct Maybe : Stage<void, T> {
  static constexpr bool stateless = true;
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;  // a value that was given is in flight
  static constexpr bool accepts = true;
  std::shared_ptr<OutcomeOf<std::optional<T>>>
      outcome{};  // no promise, which would keep it from being broken
  Awaited<std::optional<T>> awaited{};
  std::optional<T> value{};

  Promise<std::optional<T>> materialize(Materializer& /*materializer*/) {
    Promise<std::optional<T>> promise;
    awaited = Awaited{promise.future()};
    outcome = std::static_pointer_cast<OutcomeOf<std::optional<T>>>(promise.future().outcome());
    return promise;
  }
  void end(const std::exception_ptr& /*cause*/) { give_nothing(); }

  void give_nothing() {
    if (!outcome->claim()) return;
    outcome->value.emplace();
    outcome->publish();
  }

  Ack ready(auto& next) {
    if (next.context().stops_accepting()) give_nothing();
    if (!value) {
      if (!awaited.poll(next.context())) return Ack::pause;
      value = awaited.take().get();
      if (!value) return Ack::stop;
    }
    if (!next.wants()) return Ack::pause;
    next.push(std::move(*value));
    return Ack::stop;
  }
};

}  // namespace penstock::detail

namespace penstock::source {

/// Emits the value of a `Future`, or `Done` for a `Future<void>`. All runs share the future, and
/// none cancels it.
///
///     source::future(ready_future(7))   // 7
///
/// Emits          the value, when it is ready and wanted
/// Completes      with it; fails when the future does
/// Holds          the future
/// Pekko          Source.future
/// Rx             fromFuture
template <class T>
auto future(Future<T> value, Where where = Where::current()) {
  return make<detail::FromFuture<T>>({"source::future", where}, detail::Awaited<T>{std::move(value)});
}

/// Waits for its materialized value, a `Promise<std::optional<T>>`, to be given an element, nothing
/// or a failure. If the stream ends first, it gives the promise nothing itself.
/// If the last copy of the promise goes first, the stream fails as `Aborted`.
///
///     source::maybe<int>().map_materialized([](auto promise) { promise.set(7); return NotUsed{}; })   // 7
///
/// Emits          the element, if there is one, on demand
/// Completes      when the promise is settled, or the runtime shuts down
/// Holds          one element
/// Pekko          Source.maybe
template <Element T>
auto maybe(Where where = Where::current()) {
  return make<detail::Maybe<T>>({"source::maybe", where});
}

}  // namespace penstock::source
