#pragma once

#include <penstock/graph/detail/junction.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace penstock {

struct FanOutOptions {
  /// End as soon as one output is cancelled, not when all are. If that was for a failure, the
  /// other outputs fail with it.
  bool eager_cancel = false;
};

/// The outputs of a `graph::fan_out`, numbered from 0.
template <Element T>
class Outputs {
 public:
  explicit Outputs(const detail::AnyOutputs& edges) : edges_(edges) {}

  [[nodiscard]] std::size_t size() const { return edges_.size(); }
  /// Whether that output has asked for an element.
  [[nodiscard]] bool wants(std::integral auto index) const { return at(index).wanted(); }
  [[nodiscard]] bool cancelled(std::integral auto index) const { return at(index).stopped(); }
  /// An element that is not wanted yet waits, and upstream with it. One for a cancelled output is discarded.
  PENSTOCK_INLINE void give(std::integral auto index, T element) const {
    detail::Edge<T>& edge = at(index);
    if (detail::likely(edge.wanted()) || !edge.stopped()) edge.give(std::move(element));
  }

 private:
  [[nodiscard]] PENSTOCK_INLINE detail::Edge<T>& at(std::integral auto index) const {
    if (static_cast<std::uintmax_t>(index) >= size()) edges_.refuse(std::to_string(+index));
    return edges_.at<T>(static_cast<std::size_t>(index));
  }

  const detail::AnyOutputs& edges_;
};

namespace detail {

/// The end of a chain, where `Route` gives each element, or what it makes of it, to some of the edges.
template <class In, class Route, class View = const AnyOutputs&>
struct FanOut : EdgeWriter<In> {
  static constexpr bool stateless = Stateless<Route, In, View&>;

  bool eager;
  Route route;

  FanOut(Edges edges, bool eager_cancel, Route how)
      : EdgeWriter<In>(std::move(edges)), eager(eager_cancel), route(std::move(how)) {}

  PENSTOCK_INLINE Ack ready(auto& next) { return this->heed(this->outputs.demand(eager), next); }
  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    View view{this->outputs};
    route(std::move(element), view);
    return ready(next);
  }
};

/// Adds an edge to `edges`, and returns the output of `junction` that reads it.
template <class T>
graph::Port<T> add_output(const Junction& junction, Edges& edges) {
  const auto edge = std::make_shared<Edge<T>>();
  edges.push_back(edge);
  return junction.output(edge_source(junction.label, edge), edges.size() - 1);
}

/// Ends `port` in an `S` made from its edges and `args`, and returns the `count` ports they feed.
template <class S, class Out, class T, class... Args>
std::vector<graph::Port<Out>> spread(const Label& label, const graph::Port<T>& port, Count count,
                                     Args... args) {
  require(count.value > 0, "a junction needs at least one output");
  const Junction junction{label, port};
  Edges edges;
  std::vector<graph::Port<Out>> outputs;
  while (outputs.size() < count.value) outputs.push_back(add_output<Out>(junction, edges));
  port | edge_sink<S>(label, std::move(edges), std::move(args)...);
  return outputs;
}

template <class Out, class T, class Route>
auto routed(const Label& label, const graph::Port<T>& port, Count count, Route route, FanOutOptions options) {
  return spread<FanOut<T, Route, Outputs<Out>>, Out>(label, port, count, options.eager_cancel,
                                                     std::move(route));
}

template <std::size_t N, class T>
std::array<graph::Port<T>, N> as_array(const std::vector<graph::Port<T>>& ports) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<graph::Port<T>, N>{ports[I]...};
  }(std::make_index_sequence<N>{});
}

}  // namespace detail

namespace graph {

/// A fan-out of your own, with `count` outputs of `Out`. `route(element, outputs)` gives what it likes to the
/// `Outputs<Out>`. Each run has a copy of it.
///
///     source::from_graph([](graph::Builder& g) {
///       auto signs = [](int x, Outputs<int>& to) { to.give(0, x), to.give(1, -x); };
///       return graph::zip_n(graph::fan_out<int>(g.add(source::iota(1, 3)), 2, signs));
///     })   // [1 -1] [2 -2]
///
/// Emits          what `route` gives
/// Backpressures  until an output wants an element, and all that was given has been taken
/// Completes      or fails each output after its last element
/// Cancels        when all outputs have, or with `eager_cancel` when one has
/// Holds          what `route` gave for the latest element
template <Element Out, class T, std::move_constructible Route>
std::vector<Port<Out>> fan_out(const Port<T>& port, Count count, Route route, FanOutOptions options = {},
                               Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(Route)
  PENSTOCK_NEED_FUNCTION("graph::fan_out", "the function", "(element, Outputs<Out>&)", Route, T,
                         Outputs<Out>&)
  return detail::routed<Out>({"graph::fan_out", where}, port, count, std::move(route), options);
}

}  // namespace graph
}  // namespace penstock
