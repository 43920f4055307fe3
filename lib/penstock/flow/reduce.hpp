#pragma once

#include <penstock/core/stages/reduce.hpp>

namespace penstock::flow {

/// As `fold`, starting from the first element.
///
///     source::iota(1, 5) | flow::reduce(std::multiplies{})   // 24
///
/// Emits          once, when upstream completes
/// Backpressures  until downstream wants the result
/// Completes      with the result; fails with `NoSuchElement` if there was no element
/// Cancels        when downstream does
/// Holds          the value so far
/// Pekko          reduce
/// Rx             reduce
template <std::move_constructible F>
auto reduce(F f, Where where = Where::current()) {
  return make<detail::ReduceElements, F>({"flow::reduce", where}, std::move(f));
}

}  // namespace penstock::flow
