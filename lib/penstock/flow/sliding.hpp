#pragma once

#include <penstock/core/operator.hpp>

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace penstock::detail {

template <class In>
struct SlidingWindow : Stage<In, std::vector<In>> {
  std::size_t size;
  std::size_t step;
  std::vector<In> window{};
  std::size_t gap = 0;   // elements to pass over before the next window
  bool has_new = false;  // whether an element of `window` has been in no earlier one

  Ack push(In&& element, auto& next) {
    if (gap > 0) {
      --gap;
      return Ack::more;
    }
    window.push_back(std::move(element));
    has_new = window.size() < size;
    if (has_new) return Ack::more;
    std::vector<In> following;
    following.reserve(size);
    for (std::size_t i = step; i < size; ++i) following.push_back(window[i]);
    gap = step > size ? step - size : 0;
    return next.push(std::exchange(window, std::move(following)));
  }
  void complete(auto& next) {
    if (has_new && !next.context().cut_short()) next.push(std::move(window));
  }

  [[nodiscard]] std::size_t backlog() const { return window.size(); }
  void persist(Archive& archive) { archive(window, gap, has_new); }
};

template <class In, bool Aloud>
auto needs(Generic<SlidingWindow>* /*stage*/) {
  PENSTOCK_NEED_COPYABLE("flow::sliding", In)
  return Met{};
}

template <class In>
struct Pairwise : Stage<In, std::pair<In, In>> {
  static constexpr bool keeps_elements = true;

  std::optional<In> previous{};

  Ack push(In&& element, auto& next) {
    if (!previous) {
      previous.emplace(std::move(element));
      return Ack::more;
    }
    In copy = element;  // first, as it may throw
    std::pair<In, In> both{std::move(*previous), std::move(element)};
    previous.emplace(std::move(copy));
    return next.push(std::move(both));
  }

  [[nodiscard]] std::size_t backlog() const { return previous ? 1 : 0; }
  void persist(Archive& archive) { archive(previous); }
};

template <class In, bool Aloud>
auto needs(Generic<Pairwise>* /*stage*/) {
  PENSTOCK_NEED_COPYABLE("flow::pairwise", In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Emits a `std::vector` of `size` neighbours, starting at every `step`th element.
///
///     source::iota(1, 5) | flow::sliding(3, 2)   // [1 2 3] [3 4]
///
/// Emits          each full window; at the end a short one, if it has an element that was in no other
/// Backpressures  when downstream does
/// Completes      with the last window; a failure discards an unfinished one
/// Cancels        when downstream does
/// Holds          one window
/// Pekko          sliding
/// Rx             buffer
inline auto sliding(Count size, Count step = 1, Where where = Where::current()) {
  require(size.value > 0 && step.value > 0, "flow::sliding needs a size and a step above zero");
  return make<detail::SlidingWindow>({"flow::sliding", where}, size.value, step.value);
}

/// Emits a `std::pair` of each two neighbours.
///
///     source::iota(1, 4) | flow::pairwise()   // (1,2) (2,3)
///
/// Emits          for each element but the first
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          a copy of the last element
/// Rx             pairwise
inline auto pairwise(Where where = Where::current()) {
  return make<detail::Pairwise>({"flow::pairwise", where});
}

}  // namespace penstock::flow
