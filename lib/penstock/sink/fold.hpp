#pragma once

#include <penstock/core/stages/fold.hpp>

#include <cstddef>

namespace penstock::detail {

struct CountOne {
  std::size_t operator()(std::size_t count, const auto& /*element*/) const { return count + 1; }
};

}  // namespace penstock::detail

namespace penstock::sink {

/// Combines all elements with `f(value so far, element)`. Gives a `Future` of the result.
///
///     source::iota(1, 4) | sink::fold(0, std::plus{})   // 6
///
/// Backpressures  while `f` runs
/// Cancels        if `f` throws
/// Holds          the value so far
/// Pekko          Sink.fold
/// Rx             reduce
template <Element Value, std::move_constructible F>
auto fold(Value start, F f, Where where = Where::current()) {
  return result_of(flow::make<detail::Fold, Value, F>({"sink::fold", where}, std::move(start), std::move(f)));
}

/// Counts the elements. Gives a `Future<std::size_t>`.
///
///     source::iota(1, 4) | sink::count()   // 3
///
/// Backpressures  never
/// Cancels        never
/// Holds          nothing
/// Pekko          Sink.count
/// Rx             count
inline auto count(Where where = Where::current()) { return fold(std::size_t{0}, detail::CountOne{}, where); }

}  // namespace penstock::sink
