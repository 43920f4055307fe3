#pragma once

#include <penstock/source/from.hpp>

#include <functional>
#include <optional>
#include <ranges>

namespace penstock::detail {

/// Makes its range when that is first needed.
template <class F>
struct RangeOnDemand {
  F make_range;
  std::optional<ResultOf<F>> range{};

  operator ResultOf<F>&() { return range.emplace(std::invoke(make_range)); }
};

template <class F>
struct FromIterator : From<ResultOf<F>, RangeOnDemand<F>> {
  explicit FromIterator(F f) : From<ResultOf<F>, RangeOnDemand<F>>{{}, {std::move(f)}} {}
};

}  // namespace penstock::detail

namespace penstock::source {

/// Emits the elements of the range that `make_range()` returns. Each run calls it anew, so unlike with
/// `from`, a range that can be read only once serves any number of runs.
///
///     source::from_iterator([] { return std::views::iota(1, 4); })   // 1 2 3
///
/// Emits          the next element, on demand
/// Completes      with the last of them
/// Holds          the range
/// Pekko          Source.fromIterator
/// Rx             fromIterable
template <std::move_constructible F>
auto from_iterator(F make_range, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUNCTION("source::from_iterator", "the function", "no arguments", F)
  PENSTOCK_NEED("source::from_iterator: the function must return a range",
                std::ranges::input_range<detail::ResultOf<F>>)
  return make<detail::FromIterator<F>>({"source::from_iterator", where}, std::move(make_range));
}

}  // namespace penstock::source
