#pragma once

#include <penstock/core/stages/sequence.hpp>

#include <utility>
#include <vector>

namespace penstock::source {

/// Emits the elements of each source in turn. The first starts with the stream, and each other when
/// the one before it has completed and there is demand.
///
///     source::concat<int>({source::single(1), source::iota(2, 4)})   // 1 2 3
///
/// Emits          what the running source does
/// Completes      with the last source, and fails with the first that fails
/// Holds          the list, and one run
/// Rx             concat
template <Element T>
Source<T> concat(std::vector<Source<T>> sources, Where where = Where::current()) {
  return Blueprint{detail::Sequence<T>{{"source::concat", where}, std::move(sources), 1}};
}

}  // namespace penstock::source
