#pragma once

#include <penstock/core/stages/in_flight.hpp>

namespace penstock::flow {

/// Emits the value of the `Future` that `f(element)` returns, in the order of the elements, with up
/// to `parallelism` of them under way. A `Future<void>` gives `Done`. A failure keeps its place in
/// that order, whereas in Pekko it overtakes earlier results. Futures that are left when the stream
/// ends are dropped, not cancelled.
///
///     source::iota(1, 4) | flow::map_async(2, [](int x) { return ready_future(x * x); })   // 1 4 9
///
/// Emits          when the oldest future is ready
/// Backpressures  until the first demand, and while `parallelism` results are under way or unwanted
/// Completes      when upstream has, and all results are out; fails with a future that does
/// Cancels        when downstream does
/// Holds          `parallelism` futures
/// Pekko          mapAsync
template <std::move_constructible F>
auto map_async(Count parallelism, F f, Where where = Where::current()) {
  require(parallelism.value > 0, "flow::map_async needs a parallelism of at least 1");
  using Launch = detail::LaunchByCall<F>;
  return make<detail::MapInOrder, Launch>({"flow::map_async", where}, parallelism.value,
                                          Launch{std::move(f)});
}

/// As `map_async`, but emits each result as soon as it is ready.
///
///     source::iota(1, 3) | flow::map_async_unordered(2, [](int x) { return ready_future(-x); })   // -1 -2
///
/// Emits          when any future is ready
/// Backpressures  until the first demand, and while `parallelism` results are under way or unwanted
/// Completes      when upstream has, and all results are out; fails with a future that does
/// Cancels        when downstream does
/// Holds          `parallelism` futures
/// Pekko          mapAsyncUnordered
template <std::move_constructible F>
auto map_async_unordered(Count parallelism, F f, Where where = Where::current()) {
  require(parallelism.value > 0, "flow::map_async_unordered needs a parallelism of at least 1");
  using Launch = detail::LaunchByCall<F>;
  return make<detail::MapAsReady, Launch>({"flow::map_async_unordered", where}, parallelism.value,
                                          Launch{std::move(f)});
}

}  // namespace penstock::flow
