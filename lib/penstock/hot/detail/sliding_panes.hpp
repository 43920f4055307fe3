#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/hot/detail/key_table.hpp>

#include <cstddef>
#include <optional>
#include <utility>

namespace penstock::detail {

/// The closed panes of a sliding window, with a total for each key. A state takes three merges on its way
/// through, and a total one, however many panes there are.
///
/// It is the queue of two stacks. Each of the *older* states knows the total of its key's older states after
/// it, so it can be dropped with nothing to subtract. The *newer* ones are only added up. They all become
/// older ones when those run out.
template <class Key, class State>
class SlidingPanes {
 public:
  [[nodiscard]] bool empty() const { return closed_.empty(); }

  // Its keys, up to `no_key`.
  [[nodiscard]] KeyId first_key() const { return totals_.oldest(); }
  [[nodiscard]] KeyId key_after(KeyId id) const { return totals_.newer(id); }
  [[nodiscard]] const Key& key(KeyId id) const { return totals_.key(id); }

  /// After a restore, gives a key its place in that order. It has no state until one is pushed, and is
  /// dropped with the next panes if none is.
  void keep_place(Key&& own_key) {
    if (const KeySearch search = totals_.find(own_key); !search.found())
      totals_.add(search, std::move(own_key), {});
    has_kept_places_ = true;
  }
  [[nodiscard]] bool has_state(KeyId id) { return totals_[id].older || totals_[id].newer; }

  [[nodiscard]] State total(auto& aggregate, KeyId id) {
    const Totals& own = totals_[id];
    State all = own.older ? *own.older : *own.newer;
    if (own.older && own.newer) aggregate.merge(all, *own.newer);
    return all;
  }

  /// Panes must come in order.
  void push(auto& aggregate, TimePoint pane_start, Key&& own_key, State&& state) {
    KeySearch search = totals_.find(own_key);
    if (!search.found()) search.id = totals_.add(search, std::move(own_key), {});
    add(aggregate, totals_[search.id].newer, state);
    closed_.push({pane_start, search.id, std::move(state), std::nullopt});
  }

  /// Drops the panes that begin before `time`, and returns how many states they had.
  std::size_t drop_before(auto& aggregate, TimePoint time) {
    if (std::exchange(has_kept_places_, false)) drop_keys_without_state();
    const std::size_t before = closed_.size();
    for (; !closed_.empty() && closed_.front().pane_start < time; --older_) {
      if (older_ == 0) make_all_older(aggregate);
      Closed& first = closed_.front();
      Totals& own = totals_[first.id];
      own.older = std::move(first.rest);
      if (!has_state(first.id)) totals_.remove(first.id);
      closed_.drop_front();
    }
    return before - closed_.size();
  }

  /// Calls `f(pane_start, id, state)` for each state.
  void for_each(auto f) const {
    for (std::size_t i = 0; i < closed_.size(); ++i)
      f(closed_[i].pane_start, closed_[i].id, closed_[i].state);
  }

 private:
  struct Closed {
    TimePoint pane_start;
    KeyId id;
    State state;
    std::optional<State> rest;
  };
  struct Totals {
    std::optional<State> older;
    std::optional<State> newer;
  };

  static void add(auto& aggregate, std::optional<State>& sum, const State& state) {
    sum ? aggregate.merge(*sum, state) : void(sum.emplace(state));
  }

  void drop_keys_without_state() {
    for (KeyId next = first_key(); next != no_key;) {
      if (const KeyId id = std::exchange(next, key_after(next)); !has_state(id)) totals_.remove(id);
    }
  }

  void make_all_older(auto& aggregate) {
    older_ = closed_.size();
    for (std::size_t i = older_; i-- > 0;) {
      Totals& own = totals_[closed_[i].id];
      closed_[i].rest = own.older;
      add(aggregate, own.older, closed_[i].state);
      own.newer.reset();
    }
  }

  Fifo<Closed> closed_;
  std::size_t older_ = 0;  // of those, from the front
  bool has_kept_places_ = false;
  KeyTable<Key, Totals> totals_;
};

}  // namespace penstock::detail
