#pragma once

#include <penstock/core/operator.hpp>

#include <optional>

namespace penstock::detail {

template <class In, class IsFirst>
struct OneElementOrNone : Stage<In, std::optional<In>> {
  std::optional<In> kept{};

  Ack push(In&& element, auto& next) {
    kept.emplace(std::move(element));
    if constexpr (IsFirst::value) complete(next);
    return IsFirst::value ? Ack::stop : Ack::more;
  }
  void complete(auto& next) { next.push(std::move(kept)); }
};

}  // namespace penstock::detail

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
  return result_of(flow::make<detail::OneElementOrNone, std::true_type>({"sink::first_optional", where}));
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
  return result_of(flow::make<detail::OneElementOrNone, std::false_type>({"sink::last_optional", where}));
}

}  // namespace penstock::sink
