#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/emit.hpp>

#include <optional>

namespace penstock::detail {

/// Emits the first element, or the last. If there is none it fails, unless its output is optional.
template <class In, class IsFirst, class IsOptional>
struct OneElement : Stage<In, std::conditional_t<IsOptional::value, std::optional<In>, In>> {
  static constexpr bool ends_for_good = true;

  std::optional<In> kept{};

  Ack push(In&& element, auto& next) {
    kept.emplace(std::move(element));
    if constexpr (IsFirst::value) complete(next);
    return IsFirst::value ? Ack::stop : Ack::more;
  }
  void complete(auto& next) {
    if constexpr (IsOptional::value) {
      next.push(std::move(kept));
    } else {
      emit_result(kept, next);
    }
  }

  [[nodiscard]] std::size_t backlog() const { return kept && !IsFirst::value ? unknown_backlog : 0; }
  void persist(Archive& archive) {
    if constexpr (!IsFirst::value) archive(kept);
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
  return result_of(flow::make<detail::OneElement, std::true_type, std::false_type>({"sink::first", where}));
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
  return result_of(flow::make<detail::OneElement, std::false_type, std::false_type>({"sink::last", where}));
}

}  // namespace penstock::sink
