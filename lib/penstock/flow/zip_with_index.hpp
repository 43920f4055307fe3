#pragma once

#include <penstock/core/operator.hpp>

#include <cstddef>
#include <utility>

namespace penstock::detail {

template <class In>
struct ZipWithIndex : Stage<In, std::pair<In, std::size_t>> {
  std::size_t index = 0;

  Ack push(In&& element, auto& next) {
    return next.push(std::pair<In, std::size_t>{std::move(element), index++});
  }

  void persist(Archive& archive) { archive(index); }
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Emits a `std::pair` of each element and its index, a `std::size_t` from 0.
///
///     source::from({7, 8}) | flow::zip_with_index()   // (7,0) (8,1)
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          zipWithIndex
inline auto zip_with_index(Where where = Where::current()) {
  return make<detail::ZipWithIndex>({"flow::zip_with_index", where});
}

}  // namespace penstock::flow
