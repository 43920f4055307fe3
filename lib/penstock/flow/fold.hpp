#pragma once

#include <penstock/core/accumulator.hpp>
#include <penstock/core/operator.hpp>

namespace penstock::detail {

template <class In, class Value, class F>
  requires Accumulates<F, Value, In>
struct Fold : Stage<In, Value> {
  Accumulator<Value, F> sum;

  Fold(Value start, F f) : sum(std::move(start), std::move(f)) {}
  void start(Context& context) { sum.start(context); }
  PENSTOCK_INLINE Ack push(In&& element, auto& /*next*/) {
    sum.add(std::move(element));
    return Ack::more;
  }
  void complete(auto& next) { next.push(std::move(sum.value)); }
  void restart() { sum.restart(); }
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Combines all elements with `f(value so far, element)`, and emits the result.
///
///     source::iota(1, 4) | flow::fold(0, std::plus{})   // 6
///
/// Emits          once, when upstream completes
/// Backpressures  until downstream wants the result
/// Completes      with the result
/// Cancels        when downstream does
/// Holds          the value so far
/// Pekko          fold
/// Rx             reduce
template <Element Value, std::move_constructible F>
auto fold(Value start, F f, Where where = Where::current()) {
  return make<detail::Fold, Value, F>({"flow::fold", where}, std::move(start), std::move(f));
}

}  // namespace penstock::flow
