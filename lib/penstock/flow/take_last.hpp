#pragma once

#include <penstock/core/stages/take_last.hpp>

namespace penstock::detail {

template <class In>
struct SkipLast : Stage<In, In> {
  static constexpr bool keeps_elements = true;

  std::size_t count;
  Fifo<In> latest{};

  Ack push(In&& element, auto& next) {
    latest.push(std::move(element));
    return latest.size() > count ? emit_oldest(latest, next) : Ack::more;
  }

  [[nodiscard]] std::size_t backlog() const { return latest.size(); }
  void persist(Archive& archive) {
    archive.keeps<In>();
    archive.elements(latest);
  }
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Passes only the last `count` elements.
///
///     source::iota(1, 6) | flow::take_last(2)   // 4 5
///
/// Emits          those elements, once upstream has completed
/// Backpressures  when downstream does
/// Completes      with the last of them; a failure discards them
/// Cancels        when downstream does
/// Holds          `count` elements
/// Rx             takeLast
inline auto take_last(Count count, Where where = Where::current()) {
  return make<detail::TakeLast>({"flow::take_last", where}, count.value);
}

/// Passes all but the last `count` elements.
///
///     source::iota(1, 6) | flow::skip_last(2)   // 1 2 3
///
/// Emits          an element when `count` more have come
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          `count` elements
/// Rx             skipLast
inline auto skip_last(Count count, Where where = Where::current()) {
  return make<detail::SkipLast>({"flow::skip_last", where}, count.value);
}

}  // namespace penstock::flow
