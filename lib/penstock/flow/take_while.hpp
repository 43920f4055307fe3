#pragma once

#include <penstock/core/operator.hpp>

namespace penstock::detail {

template <class In, class P>
struct TakeWhile : Stage<In, In> {
  static constexpr bool ends_for_good = true;

  P keeps;
  bool inclusive;

  Ack push(In&& element, auto& next) {
    const bool kept = std::invoke(keeps, std::as_const(element));
    if (!kept && !inclusive) return Ack::stop;
    const Ack answer = next.push(std::move(element));
    return kept ? answer : Ack::stop;
  }

  void persist(Archive& archive) { archive.calls<P, const In&>(); }
};

template <class In, bool Aloud, class P>
auto needs(Generic<TakeWhile, P>* /*stage*/) {
  PENSTOCK_NEED_PREDICATE("flow::take_while", "the predicate", "(element)", P, const In&)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

struct TakeWhileOptions {
  bool inclusive = false;  ///< whether the element that fails the test is passed too
};

/// Passes elements while `keeps(element)` is true, then completes.
///
///     source::from({1, 2, 5, 1}) | flow::take_while([](int x) { return x < 3; }, {.inclusive = true})
///     // 1 2 5
///
/// Emits          each element, until one fails the test
/// Backpressures  when downstream does
/// Completes      at that element, or when upstream does
/// Cancels        upstream as it completes
/// Holds          nothing
/// Pekko          takeWhile
/// Rx             takeWhile
template <std::move_constructible P>
auto take_while(P keeps, TakeWhileOptions options = {}, Where where = Where::current()) {
  return make<detail::TakeWhile, P>({"flow::take_while", where}, std::move(keeps), options.inclusive);
}

}  // namespace penstock::flow
