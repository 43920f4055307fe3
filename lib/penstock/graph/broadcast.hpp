#pragma once

#include <penstock/graph/build.hpp>
#include <penstock/graph/detail/spread.hpp>

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

namespace penstock {

namespace detail {

struct ToEveryLane {
  template <class T>
  void operator()(T element, const Outlets& outlets) const {
    const std::size_t last = outlets.size() - 1;
    for (std::size_t i = 0; i < last; ++i) {
      if (auto& lane = outlets.at<T>(i); !lane.stopped) lane.put(std::as_const(element));
    }
    if (auto& lane = outlets.at<T>(last); !lane.stopped) lane.put(std::move(element));
  }
};

}  // namespace detail

namespace graph {

/// Gives each element to every output: a copy to all but the last. `broadcast<N>(port)` returns an
/// array of ports, and `broadcast(port, count)` a vector. When a branch fails or is cancelled, the
/// others still get the whole stream.
///
///     source::from_graph([](graph::Builder& g) {
///       auto [a, b] = graph::broadcast<2>(g.add(source::iota(1, 3)));
///       return graph::zip(a, b);
///     })   // (1,1) (2,2)
///
/// Emits          when one output wants an element, and every output has taken the one before
/// Backpressures  when the slowest output is one element behind
/// Completes      or fails each output after its last element
/// Cancels        when all outputs have, or with `eager_cancel` when one has
/// Holds          one element for each output
/// Pekko          Broadcast
/// Rx             publish(selector)
template <Copyable T>
std::vector<Port<T>> broadcast(const Port<T>& port, Count count, FanOutOptions options = {},
                               Where where = Where::current()) {
  return detail::spread<detail::FanOut<T, detail::ToEveryLane>>({"graph::broadcast", where}, port, count,
                                                                options.eager_cancel, detail::ToEveryLane{});
}

template <std::size_t N, Copyable T>
std::array<Port<T>, N> broadcast(const Port<T>& port, FanOutOptions options = {},
                                 Where where = Where::current()) {
  return detail::as_array<N>(broadcast(port, N, options, where));
}

}  // namespace graph

namespace sink {

/// Gives each element to all `sinks`, as `graph::broadcast` does, and keeps their materialized
/// values as `|` does.
///
///     source::iota(1, 4) | sink::broadcast(sink::count(), sink::ignore().drop_value())   // 3
///
/// Backpressures  when the slowest sink is one element behind
/// Cancels        when all sinks have
/// Holds          one element, and one for each sink
/// Pekko          Sink.combine
template <AnySink... Snks>
  requires(sizeof...(Snks) > 0)
auto broadcast(Snks... sinks) {
  return from_graph([sinks...]<Copyable T>(graph::Builder& /*builder*/, const graph::Port<T>& in) {
    return detail::into_sinks(graph::broadcast(in, sizeof...(Snks)), sinks...);
  });
}

}  // namespace sink
}  // namespace penstock
