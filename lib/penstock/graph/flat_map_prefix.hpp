#pragma once

#include <penstock/core/stages/deferred.hpp>

#include <concepts>
#include <functional>
#include <utility>
#include <vector>

namespace penstock::detail {

template <class F>
struct TakingPrefix {
  F f;

  template <class In>
  auto operator()(std::vector<In>& prefix) {
    return std::invoke(f, std::exchange(prefix, {}));
  }
};

template <class In, bool Aloud, class F>
auto needs(Generic<DeferredInput, TakingPrefix<F>>* /*stage*/) {
  PENSTOCK_NEED_FUNCTION("flow::flat_map_prefix", "the function", "(std::vector<element>)", F,
                         std::vector<In>)
  PENSTOCK_NEED("flow::flat_map_prefix: the function must return a flow",
                AnyFlow<ResultOf<F, std::vector<In>>>)
  PENSTOCK_NEED_ACCEPTED(typename ResultOf<F, std::vector<In>>::Part, In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Gives `f` a vector of the first `count` elements, or of fewer if there are no more, and runs the
/// rest through the flow that it returns. If that has a materialized value, this has a `Future` of
/// it. A throw from `f` fails the stream, whatever the supervision.
///
///     source::iota(2, 9) | flow::flat_map_prefix(1, [](std::vector<int> head) { return flow::take(head[0]);
///     })   // 3 4
///
/// Emits          what that flow does
/// Backpressures  when downstream does, and then when the flow does
/// Completes      when the flow does
/// Cancels        when the flow or downstream does
/// Holds          `count` elements; then one, or 64 if the flow has a boundary
/// Pekko          flatMapPrefix
template <std::move_constructible F>
auto flat_map_prefix(Count count, F f, Where where = Where::current()) {
  return make<detail::DeferredInput, detail::TakingPrefix<F>>({"flow::flat_map_prefix", where},
                                                              detail::PrefixRule{count.value},
                                                              detail::TakingPrefix<F>{std::move(f)});
}

}  // namespace penstock::flow
