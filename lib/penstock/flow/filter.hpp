#pragma once

#include <penstock/core/operator.hpp>

namespace penstock::detail {

template <class In, class P>
struct Filter : Stage<In, In> {
  static constexpr bool stateless = Stateless<P, const In&>;
  static constexpr bool ignores_order = stateless;

  P keeps;

  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    return std::invoke(keeps, std::as_const(element)) ? next.push(std::move(element)) : Ack::more;
  }
};

template <class In, bool Aloud, class P>
auto needs(Generic<Filter, P>* /*stage*/) {
  PENSTOCK_NEED_PREDICATE("flow::filter or filter_not", "the predicate", "(element)", P, const In&)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Passes the elements for which `keeps(element)` is true.
///
///     source::iota(1, 6) | flow::filter([](int x) { return x % 2 == 1; })   // 1 3 5
///
/// Emits          each element that is kept
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          filter
/// Rx             filter
template <std::move_constructible P>
auto filter(P keeps, Where where = Where::current()) {
  return make<detail::Filter, P>({"flow::filter", where}, std::move(keeps));
}

}  // namespace penstock::flow
