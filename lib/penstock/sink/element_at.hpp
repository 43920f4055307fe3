#pragma once

#include <penstock/flow/drop.hpp>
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
  return flow::drop(index, where) | first(where);
}

}  // namespace penstock::sink
