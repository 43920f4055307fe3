#pragma once

#include <penstock/graph/builder.hpp>
#include <penstock/source/single.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// What the function of a graph has returned: its open output, if any, and its materialized value.
template <class Result>
struct GraphResult : Gives<void, std::conditional_t<std::is_void_v<Result>, NotUsed, Result>> {};
template <class T>
struct GraphResult<graph::Port<T>> : Gives<T, NotUsed> {};
template <class T, class Mat>
struct GraphResult<graph::Valued<T, Mat>> : Gives<T, Mat> {};

template <class F>
using GraphResultOf = GraphResult<ResultOf<F, graph::Builder&>>;

/// The source or the whole stream that `F` describes.
template <class F>
struct GraphPart {
  using T = typename GraphResultOf<F>::Out;
  using Mat = typename GraphResultOf<F>::Mat;
  static constexpr bool inlet = false;
  static constexpr bool outlet = !std::is_void_v<T>;

  template <class In>
  struct On : Gives<T, Mat> {};

  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<Mat>& value) const {
    const Scoped among_others{materializer.downstream.is_main_line, false};
    std::optional<NotUsed> none;
    return wire(materializer, value).part().template build<void>(materializer, std::move(next), none);
  }

  // Builds all that ends in a sink, and returns the source that is left.
  auto wire(Materializer& materializer, std::optional<Mat>& value) const {
    Wiring wiring{materializer, !outlet};
    graph::Builder builder{wiring};
    F own = f;
    if constexpr (outlet) {
      auto [port, own_value] = after_value(NotUsed{}, own(builder));
      auto open_end = port.connect(wiring);
      wiring.check();
      value.emplace(std::move(own_value));
      materializer.last_boundary.reset();
      return open_end;
    } else {
      if constexpr (std::is_void_v<ResultOf<F, graph::Builder&>>) {
        own(builder);
        value.emplace();
      } else {
        value.emplace(own(builder));
      }
      wiring.check();
      return source::empty<Done>();
    }
  }

  F f;
};

/// The flow or the sink that `F` describes. All that is upstream of it ends in an edge, which its port reads.
template <bool HasOutlet, class F>
struct InletPart {
  static constexpr bool inlet = true;
  static constexpr bool outlet = HasOutlet;

  template <class In>
  auto graph_after(const std::shared_ptr<Edge<In>>& edge) const {
    auto closed = [own = f, edge, at = label](graph::Builder& builder) mutable {
      return own(builder, port_of(builder.wiring().output({"the inlet of the graph", at.where}),
                                  edge_source(at, edge)));
    };
    return Blueprint{GraphPart<decltype(closed)>{std::move(closed)}};
  }

  template <class In>
    requires Element<In> && Meets<InletPart, In>
  struct On : GraphResult<ResultOf<F, graph::Builder&, graph::Port<In>>> {
    static constexpr ViewUse views{.keeps = HoldsView<In>};
  };

  template <class In, class Next>
  auto build(Materializer& materializer, [[maybe_unused]] Next next,
             std::optional<typename On<In>::Mat>& value) const {
    const auto edge = std::make_shared<Edge<In>>();
    const auto rest = graph_after(edge);
    if constexpr (outlet) {
      materializer.part_ways(
          Seam<void>(rest.part().template build<void>(materializer, std::move(next), value)));
    } else {
      value.emplace(run_apart(materializer, rest));
    }
    std::optional<NotUsed> none;
    return edge_sink<IntoEdge<In>>(label, edge).part().template build<In>(materializer, ChainEnd{}, none);
  }

  Label label;
  F f;
};

template <class In, bool Aloud, bool HasOutlet, class F>
auto needs(InletPart<HasOutlet, F>* /*part*/) {
  PENSTOCK_NEED_FUNCTION("from_graph", "the function", "(graph::Builder&, graph::Port<element>)", F,
                         graph::Builder&, graph::Port<In>)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::graph {

/// A whole stream of any shape. `describe(builder)` connects its ports anew for each run, and what
/// it returns is the materialized value. If a port is not connected exactly once, `run` throws
/// `std::invalid_argument` with its name, and nothing has run.
///
///     graph::build([](graph::Builder& g) {
///       auto [a, b] = graph::broadcast<2>(g.add(source::iota(1, 4)));
///       return graph::zip(a, b) | sink::count();
///     })   // 3
///
/// Completes      when all its sinks have
/// Holds          what its junctions and stages hold
/// Pekko          GraphDSL
template <std::copy_constructible F>
auto build(F describe) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUNCTION("graph::build", "the function", "(graph::Builder&)", F, graph::Builder&)
  PENSTOCK_NEED(
      "graph::build: this graph returns an open port; end it with a sink, or make it with source::from_graph",
      !detail::GraphPart<F>::outlet)
  return Blueprint{detail::GraphPart<F>{std::move(describe)}};
}

}  // namespace penstock::graph

namespace penstock::source {

/// A graph with one open output: the `Port` that `describe(builder)` returns. To give the source a
/// materialized value, return `graph::Valued{port, value}`.
///
///     source::from_graph([](graph::Builder& g) {
///       auto [a, b] = graph::broadcast<2>(g.add(source::iota(1, 3)));
///       return graph::zip(a, b | flow::map(std::negate{}));
///     })   // (1,-1) (2,-2)
///
/// Emits          what the port does
/// Completes      when the port does
/// Holds          what its junctions and stages hold
template <std::copy_constructible F>
auto from_graph(F describe) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUNCTION("source::from_graph", "the function", "(graph::Builder&)", F, graph::Builder&)
  PENSTOCK_NEED("source::from_graph: the function must return the open port of its graph",
                detail::GraphPart<F>::outlet)
  return Blueprint{detail::GraphPart<F>{std::move(describe)}};
}

}  // namespace penstock::source

namespace penstock::flow {

/// A graph with an open input and an open output. `describe(builder, input)` is given the port that
/// upstream feeds, and returns a `Port` or a `graph::Valued`.
///
///     source::iota(1, 4) | flow::from_graph([](graph::Builder&, graph::Port<int> in) {
///       auto [a, b] = graph::broadcast<2>(in);
///       return graph::zip_with(a, b, std::multiplies{});
///     })   // 1 4 9
///
/// Emits          what the returned port does
/// Backpressures  until the input port is asked for an element
/// Completes      when the returned port does
/// Cancels        when the input port is cancelled
/// Holds          one element, and what its junctions and stages hold
template <std::copy_constructible F>
auto from_graph(F describe, Where where = Where::current()) {
  return Blueprint{detail::InletPart<true, F>{{"flow::from_graph", where}, std::move(describe)}};
}

}  // namespace penstock::flow

namespace penstock::sink {

/// A graph with one open input. `describe(builder, input)` returns the materialized value.
///
///     source::iota(1, 6) | sink::from_graph([](graph::Builder&, graph::Port<int> in) {
///       auto [even, odd] = graph::partition<2>(in, [](int x) { return x % 2; });
///       even | sink::ignore();
///       return odd | sink::count();
///     })   // 3
///
/// Backpressures  until the input port is asked for an element
/// Cancels        when the input port is cancelled
/// Holds          one element, and what its junctions and stages hold
template <std::copy_constructible F>
auto from_graph(F describe, Where where = Where::current()) {
  return Blueprint{detail::InletPart<false, F>{{"sink::from_graph", where}, std::move(describe)}};
}

}  // namespace penstock::sink
