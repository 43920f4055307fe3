#pragma once

#include <penstock/core/stages/deferred.hpp>

#include <concepts>
#include <utility>

namespace penstock::flow {

/// Calls `make()` when the first element comes, and runs all elements through the flow that it
/// returns, or that the `Future` which it returns brings. If that flow has a materialized value,
/// this has a `Future` of it, which fails with `NoSuchElement` if there was no element.
///
///     source::iota(1, 9) | flow::lazy_flow([] { return flow::take(2); })   // 1 2
///
/// Emits          what that flow does
/// Backpressures  until it has the flow, and then when that does
/// Completes      when the flow does, or upstream with no element; fails if `make` does
/// Cancels        when the flow or downstream does
/// Holds          one element; 64 if the flow has a boundary
/// Pekko          Flow.lazyFlow, Flow.lazyFutureFlow
template <std::move_constructible F>
auto lazy_flow(F make, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUNCTION("flow::lazy_flow", "the function", "no arguments", F)
  PENSTOCK_NEED("flow::lazy_flow: the function must return a flow, or a Future of one",
                AnyFlow<detail::Eventual<detail::ResultOf<F>>>)
  return detail::made_for_first_element({"flow::lazy_flow", where}, std::move(make));
}

/// Runs its input through the flow that `coming` brings. If that has a materialized value, this has
/// a `Future` of it.
///
///     source::iota(1, 9) | flow::future_flow(ready_future(flow::take(2)))   // 1 2
///
/// Emits          what that flow does
/// Backpressures  until it has the flow, and then when that does
/// Completes      when the flow does; fails if the future does
/// Cancels        when the flow or downstream does
/// Holds          one element; 64 if the flow has a boundary
/// Pekko          Flow.futureFlow
template <AnyFlow F>
auto future_flow(Future<F> coming, Where where = Where::current()) {
  return detail::brought_by({"flow::future_flow", where}, std::move(coming));
}

/// As `source::from_materializer`, for a flow.
template <std::copy_constructible F>
auto from_materializer(F make) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUNCTION("flow::from_materializer", "the function", "(Materializer&)", F, Materializer&)
  PENSTOCK_NEED("flow::from_materializer: the function must return a flow",
                AnyFlow<detail::ResultOf<F, Materializer&>>)
  return Blueprint{detail::MadeForRun<F>{std::move(make)}};
}

}  // namespace penstock::flow
