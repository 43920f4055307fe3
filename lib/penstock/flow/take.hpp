#pragma once

#include <penstock/core/operator.hpp>

#include <cstddef>

namespace penstock::detail {

template <class In>
struct Take : Stage<In, In> {
  static constexpr bool never_waits = true;
  static constexpr bool bounds_upstream = true;

  std::size_t left;

  void persist(Archive& archive) { archive(left); }
  PENSTOCK_INLINE Ack ready(auto& next) { return left == 0 ? Ack::stop : next.ready(); }
  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    const Ack answer = next.push(std::move(element));
    return --left == 0 ? Ack::stop : answer;
  }
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Passes the first `count` elements, then completes.
///
///     source::iota(1, 100) | flow::take(3)   // 1 2 3
///
/// Emits          each element, until `count` have passed
/// Backpressures  when downstream does
/// Completes      with the last of them, or when upstream does
/// Cancels        upstream as it completes; `take(0)` reads nothing
/// Holds          nothing
/// Pekko          take
/// Rx             take
inline auto take(Count count, Where where = Where::current()) {
  return make<detail::Take>({"flow::take", where}, count.value);
}

}  // namespace penstock::flow
