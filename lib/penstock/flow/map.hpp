#pragma once

#include <penstock/core/operator.hpp>

namespace penstock::detail {

template <class In, class F>
  requires std::invocable<F&, In>
struct Map : Stage<In, ResultOf<F, In>> {
  static constexpr bool stateless = Stateless<F, In>;
  static constexpr bool ignores_order = stateless;

  F f;

  PENSTOCK_INLINE Ack push(In&& element, auto& next) { return next.push(std::invoke(f, std::move(element))); }
};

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
