#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/key.hpp>
#include <penstock/flow/detail/weight.hpp>

#include <cstddef>
#include <optional>
#include <vector>

namespace penstock::detail {

/// A group that is being filled, up to a weight.
template <class T>
class FillingGroup {
 public:
  explicit FillingGroup(std::size_t capacity) : capacity_(capacity), room_(capacity) {}

  [[nodiscard]] bool empty() const { return elements_.empty(); }
  [[nodiscard]] std::size_t size() const { return elements_.size(); }
  void persist(Archive& archive) { archive(elements_, room_, weightless_); }
  [[nodiscard]] std::size_t room() const { return room_; }

  /// Adds `element`, and emits the group if that fills it.
  Ack add(T&& element, std::size_t weight, auto& next) {
    if (weight == 0 && ++weightless_ > most_weightless) [[unlikely]] {
      return next.fail(to_exception_ptr(
          BufferOverflow{"a group has over a million elements that weigh nothing; give them a weight"}));
    }
    if (empty()) elements_.reserve(last_size_);
    elements_.push_back(std::move(element));
    if (weight >= room_) return next.push(take());
    room_ -= weight;
    return next.ready();
  }

  std::vector<T> take() {
    last_size_ = elements_.size();
    room_ = capacity_;
    weightless_ = 0;
    return std::exchange(elements_, {});
  }

 private:
  static constexpr std::size_t most_weightless = 1'000'000;

  std::vector<T> elements_;
  std::size_t capacity_;
  std::size_t room_;
  std::size_t weightless_ = 0;
  std::size_t last_size_ = 0;
};

template <class In, class Weight>
struct GroupedByWeight : Stage<In, std::vector<In>> {
  FillingGroup<In> group;
  Weight weight;

  GroupedByWeight(std::size_t least, Weight f) : group(least), weight(std::move(f)) {}
  Ack push(In&& element, auto& next) {
    const std::size_t cost = weigh_element(weight, element);
    return group.add(std::move(element), cost, next);
  }
  void complete(auto& next) {
    if (!group.empty()) next.push(group.take());
  }
  void restart() { group.take(); }
  [[nodiscard]] std::size_t backlog() const { return group.size(); }
  void persist(Archive& archive) { group.persist(archive); }
};

template <class In, bool Aloud, class Weight>
auto needs(Generic<GroupedByWeight, Weight>* /*stage*/) {
  PENSTOCK_NEED_WEIGHT("flow::grouped_weighted", "the weight function", Weight, In)
  return Met{};
}

template <class In, class Key, class Weight>
struct GroupedAdjacent : GroupedByWeight<In, Weight> {
  Key key;
  std::optional<ResultOf<Key, const In&>> current;

  GroupedAdjacent(Key key_of, std::size_t most, Weight f)
      : GroupedByWeight<In, Weight>(most, std::move(f)), key(std::move(key_of)) {}
  Ack push(In&& element, auto& next) {
    const std::size_t cost = weigh_element(this->weight, element);
    const auto& now = std::invoke(key, std::as_const(element));
    if (!this->group.empty() && (*current != now || cost > this->group.room())) next.push(this->group.take());
    if (this->group.empty()) current = now;
    return this->group.add(std::move(element), cost, next);
  }

  void persist(Archive& archive) {
    this->group.persist(archive);
    archive(current);
  }
};

template <class In, bool Aloud, class Key, class Weight>
auto needs(Generic<GroupedAdjacent, Key, Weight>* /*stage*/) {
  PENSTOCK_NEED_KEY("flow::grouped_adjacent_by", Key, In)
  PENSTOCK_NEED("flow::grouped_adjacent_by: the key must be copyable and have an operator==",
                std::equality_comparable<ResultOf<Key, const In&>> && Copyable<ResultOf<Key, const In&>>)
  PENSTOCK_NEED_WEIGHT("flow::grouped_adjacent_by_weighted", "the weight function", Weight, In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Emits a `std::vector` of each `size` elements.
///
///     source::iota(1, 6) | flow::grouped(2)   // [1 2] [3 4] [5]
///
/// Emits          each full group, and the rest when upstream completes
/// Backpressures  when downstream does
/// Completes      with the last group; a failure discards an unfinished one
/// Cancels        when downstream does
/// Holds          one group
/// Pekko          grouped
/// Rx             buffer
inline auto grouped(Count size, Where where = Where::current()) {
  require(size.value > 0, "flow::grouped needs a size above zero");
  return make<detail::GroupedByWeight, detail::UnitWeight>({"flow::grouped", where}, size.value,
                                                           detail::UnitWeight{});
}

/// Emits a `std::vector` of elements as soon as the sum of their `weight(element)`, a whole number
/// that is not negative, is `least` or more. Unlike Pekko's, it obeys supervision.
///
///     source::iota(1, 6) | flow::grouped_weighted(4, [](int x) { return x; })   // [1 2 3] [4] [5]
///
/// Emits          each full group, and the rest when upstream completes
/// Backpressures  when downstream does
/// Completes      with the last group; a failure discards an unfinished one
/// Cancels        when downstream does
/// Holds          one group; over a million weightless elements in it fail with `BufferOverflow`
/// Pekko          groupedWeighted
template <std::move_constructible Weight>
auto grouped_weighted(Count least, Weight weight, Where where = Where::current()) {
  require(least.value > 0, "flow::grouped_weighted needs a weight above zero");
  return make<detail::GroupedByWeight, Weight>({"flow::grouped_weighted", where}, least.value,
                                               std::move(weight));
}

/// Emits a `std::vector` of each run of neighbours with the same `key(element)`. Unlike Pekko's it is
/// bounded: a run of more than `most` elements comes in several groups.
///
///     source::from({1, 3, 2, 4, 6, 8}) | flow::grouped_adjacent_by([](int x) { return x % 2; }, 3)
///     // [1 3] [2 4 6] [8]
///
/// Emits          a group when the key changes, when it is full, and when upstream completes
/// Backpressures  when downstream does
/// Completes      with the last group; a failure discards an unfinished one
/// Cancels        when downstream does
/// Holds          up to `most` elements, and their key
/// Pekko          groupedAdjacentBy
template <std::move_constructible Key>
auto grouped_adjacent_by(Key key, Count most, Where where = Where::current()) {
  require(most.value > 0, "flow::grouped_adjacent_by needs a size above zero");
  return make<detail::GroupedAdjacent, Key, detail::UnitWeight>(
      {"flow::grouped_adjacent_by", where}, std::move(key), most.value, detail::UnitWeight{});
}

/// As `grouped_adjacent_by`, but `most` bounds the sum of `weight(element)` in a group. An element
/// that is heavier than that goes alone.
///
///     source::from({1, 3, 5, 2}) |
///         flow::grouped_adjacent_by_weighted([](int x) { return x % 2; }, 6, [](int x) { return x; })
///     // [1 3] [5] [2]
///
/// Emits          a group when the key changes, when it is full, and when upstream completes
/// Backpressures  when downstream does
/// Completes      with the last group; a failure discards an unfinished one
/// Cancels        when downstream does
/// Holds          two groups; over a million weightless elements in one fail with `BufferOverflow`
/// Pekko          groupedAdjacentByWeighted
template <std::move_constructible Key, std::move_constructible Weight>
auto grouped_adjacent_by_weighted(Key key, Count most, Weight weight, Where where = Where::current()) {
  require(most.value > 0, "flow::grouped_adjacent_by_weighted needs a weight above zero");
  return make<detail::GroupedAdjacent, Key, Weight>({"flow::grouped_adjacent_by_weighted", where},
                                                    std::move(key), most.value, std::move(weight));
}

}  // namespace penstock::flow
