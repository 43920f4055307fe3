#pragma once

#include <penstock/core/stages/fold.hpp>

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
