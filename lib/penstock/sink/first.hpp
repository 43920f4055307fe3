#pragma once

#include <penstock/core/operator.hpp>

#include <optional>

namespace penstock::detail {

/// Emits the first element, or the last, and fails if there is none.
template <class In, class IsFirst>
struct OneElement : Stage<In, In> {
  std::optional<In> kept{};

  Ack push(In&& element, auto& next) {
    kept.emplace(std::move(element));
    if constexpr (IsFirst::value) complete(next);
    return IsFirst::value ? Ack::stop : Ack::more;
  }
  void complete(auto& next) {
    if (!kept) return void(next.fail(no_result(*next.context().chain().run)));
    next.push(std::move(*kept));
  }
};

}  // namespace penstock::detail

namespace penstock::sink {

/// Gives a `Future` of the first element, which fails with `NoSuchElement` if there is none.
///
///     source::iota(1, 4) | sink::first()   // 1
///
/// Backpressures  never
/// Cancels        after one element
/// Holds          nothing
/// Pekko          Sink.head
/// Rx             first
inline auto first(Where where = Where::current()) {
  return result_of(flow::make<detail::OneElement, std::true_type>({"sink::first", where}));
}

/// Gives a `Future` of the last element, which fails with `NoSuchElement` if there is none.
///
///     source::iota(1, 4) | sink::last()   // 3
///
/// Backpressures  never
/// Cancels        never
/// Holds          one element
/// Pekko          Sink.last
/// Rx             last
inline auto last(Where where = Where::current()) {
  return result_of(flow::make<detail::OneElement, std::false_type>({"sink::last", where}));
}

}  // namespace penstock::sink
