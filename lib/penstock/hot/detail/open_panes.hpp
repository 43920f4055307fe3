#pragma once

#include <penstock/hot/detail/key_table.hpp>
#include <penstock/hot/detail/pane_table.hpp>
#include <penstock/hot/detail/time_queue.hpp>
#include <penstock/hot/windows.hpp>

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace penstock::detail {

/// The panes that elements may still fall in, each with a state for each of its keys.
template <class Key, class State>
class OpenPanes {
 public:
  struct Open {
    Pane pane{};
    PaneTable<Key, State> states;
    std::size_t taken = 0;  ///< of those, from the first, as the pane is being closed
  };

  [[nodiscard]] bool empty() const { return order_.empty(); }
  /// The earliest.
  [[nodiscard]] Open& first() const { return *order_.first(); }

  /// Opens `pane` if it is not open. The result stays in place until it is dropped.
  Open& operator[](const Pane& pane) {
    const KeySearch search = by_start_.find(number_of(pane));
    if (search.found()) return *by_start_[search.id];
    if (spares_.empty()) spares_.push_back(std::make_unique<Open>());
    std::unique_ptr<Open> open = std::move(spares_.back());
    spares_.pop_back();
    open->pane = pane;
    Open& added = *by_start_[by_start_.add(search, number_of(pane), std::move(open))];
    order_.push(pane.start, &added);
    return added;
  }

  void drop_first() {
    const KeyId id = by_start_.find(number_of(order_.pop()->pane)).id;
    std::unique_ptr<Open>& open = by_start_[id];
    open->states.clear();
    open->taken = 0;
    if (spares_.size() < 8) spares_.push_back(std::move(open));
    by_start_.remove(id);
  }

  /// Calls `f(pane, key, state)` for each state.
  void for_each(auto f) const {
    order_.for_each([&](TimePoint /*start*/, Open* open) {
      const auto& entries = open->states.entries();
      for (std::size_t i = open->taken; i < entries.size(); ++i)
        f(open->pane, entries[i].key, entries[i].value);
    });
  }

 private:
  static Duration::rep number_of(const Pane& pane) { return pane.start.time_since_epoch().count(); }

  KeyTable<Duration::rep, std::unique_ptr<Open>> by_start_;
  TimeQueue<Open*> order_;
  std::vector<std::unique_ptr<Open>> spares_;
};

}  // namespace penstock::detail
