#pragma once

#include <penstock/core/stages/fold.hpp>

#include <exception>

namespace penstock::detail {

template <class In, class Value, class P, class F>
  requires Accumulates<F, Value, In>
struct FoldWhile : Fold<In, Value, F> {
  P goes_on;

  FoldWhile(Value first, P test, F f)
      : Fold<In, Value, F>(std::move(first), std::move(f)), goes_on(std::move(test)) {}
  Ack push(In&& element, auto& next) {
    this->sum.add(std::move(element));
    try {
      if (std::invoke(goes_on, std::as_const(this->sum.value))) return Ack::more;
    } catch (...) {
      return next.fail(std::current_exception());  // the element is in the value, and cannot be skipped
    }
    this->complete(next);
    return Ack::stop;
  }
};

}  // namespace penstock::detail
