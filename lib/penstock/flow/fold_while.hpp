#pragma once

#include <penstock/flow/fold.hpp>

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

namespace penstock::flow {

/// As `fold`, but it stops early at the first new value for which `goes_on(value)` is false.
/// Supervision covers `f`; a throw from `goes_on` fails the stream.
///
///     source::iota(1, 100) | flow::fold_while(0, [](int sum) { return sum < 8; }, std::plus{})   // 10
///
/// Emits          once: that value, or the last when upstream completes
/// Backpressures  until downstream wants the result
/// Completes      with the result
/// Cancels        upstream as it completes
/// Holds          the value so far
/// Pekko          foldWhile
template <Element Value, std::predicate<const Value&> P, std::move_constructible F>
auto fold_while(Value start, P goes_on, F f, Where where = Where::current()) {
  return make<detail::FoldWhile, Value, P, F>({"flow::fold_while", where}, std::move(start),
                                              std::move(goes_on), std::move(f));
}

}  // namespace penstock::flow
