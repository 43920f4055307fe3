#pragma once

#include <penstock/core/stages/deferred.hpp>

#include <concepts>
#include <utility>

namespace penstock::sink {

/// Calls `make()` when the first element comes, and gives all elements to the sink that it returns,
/// or that the `Future` which it returns brings. Gives a `Future` of that sink's materialized value,
/// or of its result if that is a future; with no element it fails with `NoSuchElement`.
///
///     source::iota(1, 4) | sink::lazy_sink([] { return sink::count(); })   // 3
///
/// Backpressures  until it has the sink, and then when that does
/// Cancels        when the sink does, or `make` fails
/// Holds          one element; 64 if the sink has a boundary
/// Pekko          Sink.lazySink, Sink.lazyFutureSink
template <std::move_constructible F>
auto lazy_sink(F make, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUNCTION("sink::lazy_sink", "the function", "no arguments", F)
  PENSTOCK_NEED("sink::lazy_sink: the function must return a sink, or a Future of one",
                AnySink<detail::Eventual<detail::ResultOf<F>>>)
  return detail::without_result(detail::made_for_first_element({"sink::lazy_sink", where}, std::move(make)));
}

/// Gives its input to the sink that `coming` brings, even if there is no element. Gives a `Future`
/// of that sink's materialized value, or of its result if that is a future.
///
///     source::empty<int>() | sink::future_sink(ready_future(sink::count()))   // 0
///
/// Backpressures  until it has the sink, and then when that does
/// Cancels        when the sink does, or the future fails
/// Holds          one element; 64 if the sink has a boundary
/// Pekko          Sink.futureSink, Sink.eagerFutureSink
template <AnySink S>
auto future_sink(Future<S> coming, Where where = Where::current()) {
  return detail::without_result(detail::brought_by({"sink::future_sink", where}, std::move(coming)));
}

/// The sink that `make(materializer)` returns, made anew as each run is built.
///
///     source::iota(1, 4) | sink::from_materializer([](Materializer&) { return sink::count(); })   // 3
///
/// Holds          what that sink does
/// Pekko          Sink.fromMaterializer
template <std::copy_constructible F>
auto from_materializer(F make) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUNCTION("sink::from_materializer", "the function", "(Materializer&)", F, Materializer&)
  PENSTOCK_NEED("sink::from_materializer: the function must return a sink",
                AnySink<detail::ResultOf<F, Materializer&>>)
  return Blueprint{detail::MadeForRun<F>{std::move(make)}};
}

}  // namespace penstock::sink
