#pragma once

#include <penstock/core/operator.hpp>

namespace penstock::detail {

template <class In, class F>
struct Map : Stage<In, ResultOf<F, In>> {
  static constexpr bool stateless = Stateless<F, In>;
  static constexpr bool ignores_order = stateless;

  F f;

  PENSTOCK_INLINE Ack push(In&& element, auto& next) { return next.push(std::invoke(f, std::move(element))); }
};

template <class In, bool Aloud, class F>
auto needs(Generic<Map, F>* /*stage*/) {
  PENSTOCK_NEED_FUNCTION("flow::map", "the function", "(element)", F, In)
  PENSTOCK_NEED(
      "flow::map: the function must return an element; for an effect use flow::do_on_next or sink::for_each",
      !std::is_void_v<ResultOf<F, In>>)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Emits `f(element)` for each element.
///
///     source::iota(1, 4) | flow::map([](int x) { return x * 10; })   // 10 20 30
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          map
/// Rx             map
template <std::move_constructible F>
auto map(F f, Where where = Where::current()) {
  return make<detail::Map, F>({"flow::map", where}, std::move(f));
}

}  // namespace penstock::flow
