#pragma once

#include <penstock/sink/first.hpp>

namespace penstock::sink {

/// Gives a `Future` of a `std::optional` of the first element.
///
///     source::empty<int>() | sink::first_optional()   // none
///
/// Backpressures  never
/// Cancels        after one element
/// Holds          nothing
/// Pekko          Sink.headOption
/// Rx             firstElement
inline auto first_optional(Where where = Where::current()) {
  return result_of(
      flow::make<detail::OneElement, std::true_type, std::true_type>({"sink::first_optional", where}));
}

/// Gives a `Future` of a `std::optional` of the last element.
///
///     source::iota(1, 4) | sink::last_optional()   // 3
///
/// Backpressures  never
/// Cancels        never
/// Holds          one element
/// Pekko          Sink.lastOption
/// Rx             lastElement
inline auto last_optional(Where where = Where::current()) {
  return result_of(
      flow::make<detail::OneElement, std::false_type, std::true_type>({"sink::last_optional", where}));
}

}  // namespace penstock::sink
