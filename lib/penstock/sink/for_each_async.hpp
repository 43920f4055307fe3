#pragma once

#include <penstock/core/stages/in_flight.hpp>
#include <penstock/sink/for_each.hpp>

namespace penstock::sink {

/// Calls `f`, which returns a `Future`, with each element, and has up to `parallelism` of those
/// under way. Gives a `Future<void>` that is ready when all of them are, or when one fails.
///
///     source::iota(1, 4) | sink::for_each_async(2, [](int x) { return ready_future(x); })   // done
///
/// Backpressures  while `parallelism` futures are not ready
/// Cancels        if one of them fails
/// Holds          `parallelism` futures
/// Pekko          Sink.foreachAsync
template <std::move_constructible F>
auto for_each_async(Count parallelism, F f, Where where = Where::current()) {
  require(parallelism.value > 0, "sink::for_each_async needs a parallelism of at least 1");
  using Launch = detail::LaunchByCall<F>;
  return flow::make<detail::MapAsReady, Launch>({"sink::for_each_async", where}, parallelism.value,
                                                Launch{std::move(f)}) |
         ignore(where);
}

}  // namespace penstock::sink
