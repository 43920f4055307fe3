#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/flow/detail/weight.hpp>

#include <cstddef>
#include <string>

namespace penstock {

/// A stream was longer, or heavier, than `flow::limit` or `flow::limit_weighted` allows.
struct LimitReached : Error {
  explicit LimitReached(std::size_t limit)
      : Error("the stream went over its limit of " + std::to_string(limit)) {}
};

namespace detail {

template <class In, class Weight>
struct LimitWeight : Stage<In, In> {
  std::size_t most;
  Weight weight;
  std::size_t used = 0;

  Ack push(In&& element, auto& next) {
    const std::size_t cost = weigh_element(weight, element);
    if (cost > most - used) [[unlikely]]
      return next.fail(to_exception_ptr(LimitReached{most}));
    used += cost;
    return next.push(std::move(element));
  }
  void restart() { used = 0; }

  void persist(Archive& archive) { archive(used); }
};

template <class In, bool Aloud, class Weight>
auto needs(Generic<LimitWeight, Weight>* /*stage*/) {
  PENSTOCK_NEED_WEIGHT("flow::limit_weighted", "the weight function", Weight, In)
  return Met{};
}

}  // namespace detail

namespace flow {

/// Passes a stream of up to `most` elements, and fails a longer one with `LimitReached`.
/// Supervision does not lift the limit.
///
///     source::iota(1, 9) | flow::limit(2)   // 1 2 fails: the stream went over its limit of 2
///
/// Emits          the first `most` elements
/// Backpressures  when downstream does
/// Completes      when upstream does; fails when one element too many comes
/// Cancels        when downstream does, or as it fails
/// Holds          nothing
/// Pekko          limit
inline auto limit(Count most, Where where = Where::current()) {
  return make<detail::LimitWeight, detail::UnitWeight>({"flow::limit", where}, most.value,
                                                       detail::UnitWeight{});
}

/// Passes elements while the sum of `weight(element)`, a whole number that is not negative, is at
/// most `most`. Then it fails with `LimitReached`.
///
///     source::iota(1, 9) | flow::limit_weighted(6, [](int x) { return x; })
///     // 1 2 3 fails: the stream went over its limit of 6
///
/// Emits          each element that fits
/// Backpressures  when downstream does
/// Completes      when upstream does; fails at the first element that does not fit
/// Cancels        when downstream does, or as it fails
/// Holds          nothing
/// Pekko          limitWeighted
template <std::move_constructible Weight>
auto limit_weighted(Count most, Weight weight, Where where = Where::current()) {
  return make<detail::LimitWeight, Weight>({"flow::limit_weighted", where}, most.value, std::move(weight));
}

}  // namespace flow
}  // namespace penstock
