#pragma once

#include <penstock/core/operator.hpp>

#include <cstddef>
#include <utility>
#include <vector>

namespace penstock::detail {

template <class In>
struct GroupedReady : Stage<In, std::vector<In>> {
  std::size_t most;
  std::vector<In> group{};
  std::size_t last_size = 0;

  Ack push(In&& element, auto& next) {
    if (group.empty()) {
      group.reserve(last_size);
      next.context().wake();  // which is answered when upstream's turn is over
    }
    group.push_back(std::move(element));
    return group.size() < most ? Ack::more : ready(next);
  }

  [[nodiscard]] bool holding() const { return !group.empty(); }

  Ack ready(auto& next) {
    if (holding() && next.wants()) {
      last_size = group.size();
      next.push(std::exchange(group, {}));
    }
    return group.size() < most ? Ack::more : Ack::pause;
  }

  [[nodiscard]] std::size_t backlog() const { return group.size(); }
  void persist(Archive& archive) { archive(group); }
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Emits whatever is waiting as one vector of up to `most` elements, and never waits for more. A lone
/// element goes out at once, and the vectors grow when downstream falls behind. Use it to write to a
/// database in batches. Rust's streams call it `ready_chunks`.
///
///     source::iota(1, 6) | flow::grouped_ready(2)   // [1 2] [3 4] [5]
///
/// Emits          a vector that is never empty, when it is full or upstream has no more at hand; also when
///                the actor's time slice ends
/// Backpressures  while a full vector is not wanted
/// Completes      when upstream has, and the last vector is out
/// Cancels        when downstream does
/// Holds          `most` elements
inline auto grouped_ready(Count most, Where where = Where::current()) {
  require(most.value > 0, "flow::grouped_ready needs a size above zero");
  return make<detail::GroupedReady>({"flow::grouped_ready", where}, most.value);
}

}  // namespace penstock::flow
