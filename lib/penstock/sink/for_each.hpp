#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/constant.hpp>

namespace penstock::detail {

template <class In, class F>
struct ForEach : Stage<In, void> {
  static constexpr bool stateless = Stateless<F, In>;

  F f;

  static LeadsTo leads_to(LeadsTo /*after*/) {
    return std::is_same_v<F, DoNothing> ? LeadsTo::nothing : LeadsTo::other;
  }
  PENSTOCK_INLINE Ack push(In&& element, auto& /*next*/) {
    std::invoke(f, std::move(element));
    return Ack::more;
  }
};

template <class In, bool Aloud, class F>
auto needs(Generic<ForEach, F>* /*stage*/) {
  PENSTOCK_NEED_FUNCTION("sink::for_each", "the function", "(element)", F, In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::sink {

/// Calls `f` with each element. Gives a `Future<void>`.
///
///     source::iota(1, 4) | sink::for_each([](int x) { std::clog << x; })   // done
///
/// Backpressures  while `f` runs
/// Cancels        if `f` throws
/// Holds          nothing
/// Pekko          Sink.foreach
/// Rx             subscribe
template <std::move_constructible F>
auto for_each(F f, Where where = Where::current()) {
  return result_of(flow::make<detail::ForEach, F>({"sink::for_each", where}, std::move(f)));
}

/// Takes every element, and drops it. Gives a `Future<void>`.
///
///     source::iota(1, 4) | sink::ignore()   // done
///
/// Backpressures  never
/// Cancels        never
/// Holds          nothing
/// Pekko          Sink.ignore
inline auto ignore(Where where = Where::current()) { return for_each(detail::DoNothing{}, where); }

}  // namespace penstock::sink
