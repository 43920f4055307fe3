#pragma once

#include <penstock/core/stages/fold.hpp>

namespace penstock::detail {

template <class In, class Value, class P, class F>
struct FoldWhile : Fold<In, Value, F> {
  P goes_on;

  FoldWhile(Value first, P test, F f)
      : Fold<In, Value, F>(std::move(first), std::move(f)), goes_on(std::move(test)) {}
  Ack push(In&& element, auto& next) {
    Value value = this->sum.with(std::move(element));
    const bool wants_more = std::invoke(goes_on, std::as_const(value));  // first, as it may throw
    this->sum.value = std::move(value);
    if (wants_more) return Ack::more;
    next.push(std::move(this->sum.value));
    return Ack::stop;
  }
};

template <class In, bool Aloud, class Value, class P, class F>
auto needs(Generic<FoldWhile, Value, P, F>* /*stage*/) {
  PENSTOCK_NEED_ACCUMULATION("fold_while", "the start value", F, In, Value)
  PENSTOCK_NEED_PREDICATE("fold_while", "the predicate", "(value so far)", P, const Value&)
  return Met{};
}

}  // namespace penstock::detail
