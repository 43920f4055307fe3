#pragma once

#include <penstock/flow/map.hpp>

#include <functional>

namespace penstock::flow {

/// Passes every element: the flow to start from when one is put together in a loop, and Pekko's `Flow[T]`.
///
///     source::iota(1, 4) | flow::identity()   // 1 2 3
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
inline auto identity(Where where = Where::current()) {
  return make<detail::Map, std::identity>({"flow::identity", where}, std::identity{});
}

}  // namespace penstock::flow
