#pragma once

#include <penstock/core/stages/fold_while.hpp>

namespace penstock::flow {

/// As `fold`, but it stops early at the first new value for which `goes_on(value)` is false.
///
///     source::iota(1, 100) | flow::fold_while(0, [](int sum) { return sum < 8; }, std::plus{})   // 10
///
/// Emits          once: that value, or the last when upstream completes
/// Backpressures  until downstream wants the result
/// Completes      with the result
/// Cancels        upstream as it completes
/// Holds          the value so far
/// Pekko          foldWhile
template <Element Value, std::move_constructible P, std::move_constructible F>
auto fold_while(Value start, P goes_on, F f, Where where = Where::current()) {
  return make<detail::FoldWhile, Value, P, F>({"flow::fold_while", where}, std::move(start),
                                              std::move(goes_on), std::move(f));
}

}  // namespace penstock::flow
