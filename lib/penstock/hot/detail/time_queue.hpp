#pragma once

#include <penstock/core/clock.hpp>

#include <cstddef>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace penstock::detail {

/// Values in the order of their times, and of their coming where those are equal. It is quickest when
/// they come in order, and allocates only to grow.
template <class T>
class TimeQueue {
  using Sorted = std::multimap<TimePoint, std::optional<T>>;

 public:
  /// Stays valid until the value is popped or postponed.
  using Place = typename Sorted::iterator;

  [[nodiscard]] bool empty() const { return sorted_.empty(); }
  [[nodiscard]] std::size_t size() const { return sorted_.size(); }
  [[nodiscard]] TimePoint first_time() const { return sorted_.begin()->first; }
  [[nodiscard]] TimePoint last_time() const { return sorted_.rbegin()->first; }

  Place push(TimePoint time, T&& value) {
    if (spares_.empty()) return sorted_.emplace_hint(sorted_.end(), time, std::move(value));
    spares_.back().mapped().emplace(std::move(value));
    const Place place = insert(time, std::move(spares_.back()));
    spares_.pop_back();
    return place;
  }

  T pop() {
    std::optional<T>& first = spares_.emplace_back(sorted_.extract(sorted_.begin())).mapped();
    T value = std::move(*first);
    first.reset();
    return value;
  }

  void for_each(auto f) const {
    for (const auto& [time, value] : sorted_) f(time, *value);
  }

  Place postpone(Place place, TimePoint time) { return insert(time, sorted_.extract(place)); }

 private:
  using Node = typename Sorted::node_type;

  Place insert(TimePoint time, Node&& node) {
    node.key() = time;
    return sorted_.insert(sorted_.end(), std::move(node));
  }

  Sorted sorted_;
  std::vector<Node> spares_;
};

}  // namespace penstock::detail
