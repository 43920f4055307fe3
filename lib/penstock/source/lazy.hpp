#pragma once

#include <penstock/core/stages/deferred.hpp>
#include <penstock/core/stages/sequence.hpp>
#include <penstock/source/future.hpp>
#include <penstock/source/single.hpp>

#include <concepts>
#include <functional>
#include <utility>

namespace penstock::source {

/// Calls `make()` at the first demand, and runs the source that it returns, or that the `Future`
/// which it returns brings. If that source has a materialized value, this has a `Future` of it,
/// which is `Cancelled` if there never was demand. An erased source may define itself this way, by
/// `head | flow::concat(source::lazy_source(rest))`, to any depth.
///
///     source::lazy_source([] { return source::iota(1, 3); })   // 1 2
///
/// Emits          what that source does
/// Completes      when it does; fails if `make` does
/// Holds          one run of the source
/// Pekko          Source.lazySource, Source.lazyFutureSource
/// Rx             defer
template <std::move_constructible F>
auto lazy_source(F make, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUNCTION("source::lazy_source", "the function", "no arguments", F)
  PENSTOCK_NEED("source::lazy_source: the function must return a source, or a Future of one",
                AnySource<detail::Eventual<detail::ResultOf<F>>>)
  {
    const detail::Label label{"source::lazy_source", where};
    if constexpr (PlainSource<detail::ResultOf<F>>) {
      using T = ElementOf<detail::ResultOf<F>>;
      const auto afresh = [seed = detail::Seed<F>{std::move(make)}, label] {
        return Source<T>{seed.get(label)()};
      };
      return Source<T>{Blueprint{detail::Sequence<T>{.label = label, .make = afresh}}};
    } else {
      return source::make<detail::DeferredSource<F>>(label, std::move(make), true);
    }
  }
}

/// Calls `make()` at the first demand, and emits what it returns.
///
///     source::lazy_single([] { return 7; })   // 7
///
/// Emits          one element
/// Completes      with it; fails if `make` throws
/// Holds          nothing
/// Pekko          Source.lazySingle
/// Rx             fromCallable
template <std::move_constructible F>
auto lazy_single(F make, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUNCTION("source::lazy_single", "the function", "no arguments", F)
  PENSTOCK_NEED("source::lazy_single: the function must return an element", Element<detail::ResultOf<F>>)
  return lazy_source([make = std::move(make), where]() mutable { return single(make(), where); }, where);
}

/// Calls `make()` at the first demand, and emits the value of the `Future` that it returns.
///
///     source::lazy_future([] { return ready_future(7); })   // 7
///
/// Emits          one element, when the future has it
/// Completes      with it; fails if `make` or the future does
/// Holds          the future
/// Pekko          Source.lazyFuture
template <std::move_constructible F>
auto lazy_future(F make, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUTURE("source::lazy_future", "the function", "no arguments", F)
  return lazy_source([make = std::move(make), where]() mutable { return future(make(), where); }, where);
}

/// Runs the source that `coming` brings. If that has a materialized value, this has a `Future` of it.
///
///     source::future_source(ready_future(source::iota(1, 3)))   // 1 2
///
/// Emits          what that source does
/// Completes      when it does; fails if the future does
/// Holds          one run of the source
/// Pekko          Source.futureSource
template <AnySource Src>
auto future_source(Future<Src> coming, Where where = Where::current()) {
  using F = detail::Always<Future<Src>>;
  return make<detail::DeferredSource<F>>({"source::future_source", where}, F{std::move(coming)}, false);
}

/// The source that `make(materializer)` returns, made anew as each run is built. The `Materializer`
/// knows the run's `engine()`. `flow::from_materializer` and `sink::from_materializer` are alike.
///
///     source::from_materializer([](Materializer&) { return source::iota(1, 3); })   // 1 2
///
/// Holds          what that source does
/// Pekko          fromMaterializer
template <std::copy_constructible F>
auto from_materializer(F make) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUNCTION("source::from_materializer", "the function", "(Materializer&)", F, Materializer&)
  PENSTOCK_NEED("source::from_materializer: the function must return a source",
                AnySource<detail::ResultOf<F, Materializer&>>)
  return Blueprint{detail::MadeForRun<F>{std::move(make)}};
}

}  // namespace penstock::source
