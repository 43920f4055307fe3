#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/flow/detail/timers.hpp>
#include <penstock/flow/detail/weight.hpp>

#include <cstddef>
#include <optional>
#include <vector>

namespace penstock::detail {

template <class In, class Weigh>
struct GroupedWithin : Stage<In, std::vector<In>> {
  Weigh weigh;
  std::size_t max_weight;
  std::size_t max_count;
  Periods periods;
  std::vector<In> group{};
  std::size_t weight = 0;
  std::size_t last_count = 0;
  std::optional<std::pair<In, std::size_t>> left_over{};  // too heavy for `group`
  bool full = false;
  bool due = false;
  bool last = false;

  void start(Context& context) { periods.begin_once(context); }
  [[nodiscard]] bool holding() const { return !group.empty(); }
  void complete(auto& /*next*/) { last = true; }
  void fail(const std::exception_ptr& /*error*/, auto& /*next*/) { last = true; }
  void restart() {
    group.clear();
    weight = 0;
    due = false;
  }

  Ack ready(auto& next) {
    if (periods.ended(next.context())) due = holding();
    return emit(next);
  }

  Ack push(In&& element, auto& next) {
    const std::size_t its_weight = weigh_element(weigh, element);
    if (holding() && its_weight > max_weight - weight) {
      left_over.emplace(std::move(element), its_weight);
      fill(next.context());
    } else {
      add(std::move(element), its_weight, next.context());
    }
    return full ? emit(next) : Ack::more;
  }

  void add(In&& element, std::size_t its_weight, Context& context) {
    if (group.empty()) {
      group.reserve(last_count);
      periods.watch(context);
    }
    group.push_back(std::move(element));
    weight += its_weight;
    if (weight >= max_weight || group.size() == max_count) fill(context);
  }

  void fill(const Context& context) {
    full = true;
    periods.begin(context);
  }

  Ack emit(auto& next) {
    while (holding() && (full || due || last) && next.wants()) {
      full = due = false;
      weight = 0;
      last_count = group.size();
      next.push(std::exchange(group, {}));
      if (left_over) add(std::move(left_over->first), left_over->second, next.context());
      left_over.reset();
    }
    return full ? Ack::pause : Ack::more;
  }

  [[nodiscard]] std::size_t backlog() const { return group.size() + (left_over ? 1 : 0); }
  void persist(Archive& archive) {
    archive(group, weight, left_over, full, due);
    periods.persist(archive);
  }
};

template <class In, bool Aloud, class Weigh>
auto needs(Generic<GroupedWithin, Weigh>* /*stage*/) {
  PENSTOCK_NEED_WEIGHT("flow::grouped_weighted_within", "the weight function", Weigh, In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Emits a `std::vector` of the elements of each period of `time`, or sooner when it has `count`.
/// The periods run from the start, and begin anew when a group fills. No group is empty, and one
/// that is due but not wanted goes on filling. Unlike in Pekko, a failure follows the partial group.
///
///     source::tick(10ms) | flow::take(5) | flow::grouped_within(3, 25ms)   // [0 1] [2 3] [4]
///
/// Emits          a group that is full or due, on demand
/// Backpressures  while a full group is not wanted
/// Completes      when upstream has, and the last group is out
/// Cancels        when downstream does
/// Holds          `count` elements
/// Pekko          groupedWithin
/// Rx             buffer(time,count)
inline auto grouped_within(Count count, Duration time, Where where = Where::current()) {
  require(count.value > 0, "flow::grouped_within needs a count of at least 1");
  require(time > Duration::zero(), "flow::grouped_within needs a time above zero");
  using Weigh = detail::UnitWeight;
  return make<detail::GroupedWithin, Weigh>({"flow::grouped_within", where}, Weigh{}, count.value,
                                            count.value, detail::Periods{time});
}

struct GroupedWithinOptions {
  Count max_count = 1'000'000;  ///< of elements in a group, however light they are
};

/// As `grouped_within`, but a group is full by the sum of `weight(element)`. `max_weight` is a
/// maximum, and an element that is heavier goes alone.
///
///     source::iota(1, 6) | flow::grouped_weighted_within(4, 1s, [](int x) { return x; })
///     // [1 2] [3] [4] [5]
///
/// Emits          a group that is full or due, on demand
/// Backpressures  while a full group is not wanted
/// Completes      when upstream has, and the last group is out
/// Cancels        when downstream does
/// Holds          a group of at most `options.max_count` elements, and one more
/// Pekko          groupedWeightedWithin
template <std::move_constructible F>
auto grouped_weighted_within(Count max_weight, Duration time, F weight, GroupedWithinOptions options = {},
                             Where where = Where::current()) {
  require(max_weight.value > 0 && options.max_count.value > 0,
          "flow::grouped_weighted_within needs a weight and a count of at least 1");
  require(time > Duration::zero(), "flow::grouped_weighted_within needs a time above zero");
  return make<detail::GroupedWithin, F>({"flow::grouped_weighted_within", where}, std::move(weight),
                                        max_weight.value, options.max_count.value, detail::Periods{time});
}

}  // namespace penstock::flow
