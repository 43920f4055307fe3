#pragma once

#include <penstock/graph/detail/inputs.hpp>
#include <penstock/graph/detail/junction.hpp>

#include <array>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace penstock {

struct FanOutOptions {
  /// End as soon as one output is cancelled, not when all are. If that was for a failure, the
  /// other outputs fail with it.
  bool eager_cancel = false;
};

namespace detail {

/// Adds a lane to `lanes`, and returns the output of `junction` that reads it.
template <class T>
graph::Port<T> add_output(const Junction& junction, Lanes& lanes) {
  const auto lane = std::make_shared<Lane<T>>();
  lanes.push_back(lane);
  return junction.output(lane_source(junction.label, lane), lanes.size() - 1);
}

/// Ends `port` in an `S` made from its lanes and `args`, and returns the `count` ports they feed.
template <class S, class T, class... Args>
std::vector<graph::Port<T>> spread(const Label& label, const graph::Port<T>& port, Count count,
                                   Args... args) {
  require(count.value > 0, "a junction needs at least one output");
  const Junction junction{label, port};
  Lanes lanes;
  std::vector<graph::Port<T>> outputs;
  while (outputs.size() < count.value) outputs.push_back(add_output<T>(junction, lanes));
  port | lane_sink<S>(label, std::move(lanes), std::move(args)...);
  return outputs;
}

template <std::size_t N, class T>
std::array<graph::Port<T>, N> as_array(const std::vector<graph::Port<T>>& ports) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<graph::Port<T>, N>{ports[I]...};
  }(std::make_index_sequence<N>{});
}

/// Connects each port to a sink, in order, and keeps the values as `|` does.
template <class T, class... Snks>
auto into_sinks(const std::vector<graph::Port<T>>& ports, const Snks&... sinks) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    std::tuple<MaterializedOf<Snks, T>...> values{(ports[I] | sinks)...};
    return kept_values(std::move(std::get<I>(values))...);
  }(std::index_sequence_for<Snks...>{});
}

}  // namespace detail
}  // namespace penstock
