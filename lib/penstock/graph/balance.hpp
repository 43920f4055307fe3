#pragma once

#include <penstock/graph/build.hpp>
#include <penstock/graph/detail/spread.hpp>

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

namespace penstock {

namespace detail {

template <class T>
struct Balance : LaneWriter<T> {
  bool eager;
  bool pulled = false;  // one output is having it polled
  std::size_t turn = 0;

  Balance(Lanes lanes, bool eager_cancel) : LaneWriter<T>(std::move(lanes)), eager(eager_cancel) {}

  // An element is not safe until it is taken: its output may yet be cancelled.
  [[nodiscard]] bool holding() const { return this->outlets.any(&AnyLane::full); }

  Ack ready(auto& next) {
    this->outlets.begin_poll();
    pulled = this->outlets.any(&AnyLane::is_pulled);
    return demand(next);
  }

  Ack push(T&& element, auto& next) {
    deal(std::move(element));
    return !eager && in_turn().wanted() ? Ack::more : demand(next);
  }

  void fail(const std::exception_ptr& error, auto& next) { next.fail(error); }

 private:
  Lane<T>& in_turn() { return this->outlets.template at<T>(turn); }
  [[nodiscard]] bool some_want() const { return this->outlets.any(&AnyLane::wanted); }

  Ack demand(auto& next) {
    for (std::size_t i = 0; i < this->outlets.size(); ++i) {
      Lane<T>& lane = this->outlets.template at<T>(i);
      if (lane.stopped && lane.full() && some_want()) deal(lane.take());
    }
    if (this->heed(eager, next) == Ack::stop) return Ack::stop;
    if (!some_want()) return Ack::pause;
    if (!pulled || !this->outlets.any(&AnyLane::may_yet_want)) return Ack::more;
    next.context().wake();  // the others may be about to ask, and must not miss their turns
    return Ack::pause;
  }

  // The lane that wanted an element may have changed its mind since, but it still has room.
  PENSTOCK_INLINE void deal(T&& element) {
    if (!in_turn().wanted()) {
      const bool wanted = some_want();
      while (wanted ? !in_turn().wanted() : in_turn().full()) pass_turn();
    }
    Lane<T>& lane = in_turn();
    pass_turn();
    lane.give(std::move(element));
  }

  void pass_turn() {
    if (++turn == this->outlets.size()) turn = 0;
  }
};

}  // namespace detail

namespace graph {

/// Gives each element to one output: in turn to those that want one. `balance<N>(port)` returns an
/// array of ports, and `balance(port, count)` a vector. What a cancelled output had not yet taken
/// goes to another.
///
///     source::from_graph([](graph::Builder& g) {
///       auto [a, b] = graph::balance<2>(g.add(source::iota(1, 5)));
///       return graph::zip(a, b);
///     })   // (1,2) (3,4)
///
/// Emits          when an output wants an element
/// Backpressures  when all outputs do
/// Completes      when upstream has, and every element has been taken
/// Cancels        when all outputs have, or with `eager_cancel` when one has
/// Holds          one element for each output
/// Pekko          Balance
template <class T>
std::vector<Port<T>> balance(const Port<T>& port, Count count, FanOutOptions options = {},
                             Where where = Where::current()) {
  return detail::spread<detail::Balance<T>>({"graph::balance", where}, port, count, options.eager_cancel);
}

template <std::size_t N, class T>
std::array<Port<T>, N> balance(const Port<T>& port, FanOutOptions options = {},
                               Where where = Where::current()) {
  return detail::as_array<N>(balance(port, N, options, where));
}

}  // namespace graph

namespace sink {

/// Gives each element to one of `sinks`, as `graph::balance` does, and keeps their materialized
/// values as `|` does.
///
///     source::iota(1, 7) | sink::balance(sink::count(), sink::ignore().drop_value())   // 3
///
/// Backpressures  when all sinks do
/// Cancels        when all sinks have
/// Holds          one element, and one for each sink
template <AnySink... Snks>
  requires(sizeof...(Snks) > 0)
auto balance(Snks... sinks) {
  return from_graph([sinks...]<class T>(graph::Builder& /*builder*/, const graph::Port<T>& in) {
    return detail::into_sinks(graph::balance(in, sizeof...(Snks)), sinks...);
  });
}

}  // namespace sink
}  // namespace penstock
