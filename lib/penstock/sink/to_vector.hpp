#pragma once

#include <penstock/core/operator.hpp>

#include <vector>

namespace penstock::detail {

template <class In>
struct ToVector : Stage<In, std::vector<In>> {
  std::vector<In> all{};

  Ack push(In&& element, auto& /*next*/) {
    all.push_back(std::move(element));
    return Ack::more;
  }
  void persist(Archive& archive) { archive(all); }
  void complete(auto& next) { next.push(std::move(all)); }
};

}  // namespace penstock::detail

namespace penstock::sink {

/// Gives a `Future` of a `std::vector` of all elements.
///
///     source::iota(1, 4) | sink::to_vector()   // [1 2 3]
///
/// Backpressures  never
/// Cancels        never
/// Holds          every element; bound the stream with `take` if its length is not known
/// Pekko          Sink.seq
/// Rx             toList
inline auto to_vector(Where where = Where::current()) {
  return result_of(flow::make<detail::ToVector>({"sink::to_vector", where}));
}

}  // namespace penstock::sink
