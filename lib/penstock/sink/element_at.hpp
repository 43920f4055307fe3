#pragma once

#include <penstock/core/stages/drop.hpp>
#include <penstock/sink/first.hpp>

namespace penstock::sink {

/// Gives a `Future` of the element at `index`, from 0, which fails with `NoSuchElement` if there is none.
///
///     source::iota(10, 20) | sink::element_at(2)   // 12
///
/// Backpressures  never
/// Cancels        after that element
/// Holds          nothing
/// Rx             elementAt
inline auto element_at(Count index, Where where = Where::current()) {
  return flow::make<detail::DropFirst>({"sink::element_at", where}, index.value) | first(where);
}

}  // namespace penstock::sink
