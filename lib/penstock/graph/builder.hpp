#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/graph/detail/edge_ends.hpp>
#include <penstock/graph/detail/wiring.hpp>

#include <memory>
#include <ranges>
#include <utility>

namespace penstock::graph {

/// An output inside a graph. Connect it exactly once: with `|` to a flow, which gives another port,
/// to a sink, which gives the sink's materialized value, or to a `Loop`; or pass it to a junction.
/// Copies are the same port.
template <Element T>
class Port {
 public:
  using Output = T;

  Port(detail::Plug plug, Source<T> source) : plug_(std::move(plug)), source_(std::move(source)) {}

  [[nodiscard]] const detail::Plug& plug() const { return plug_; }
  /// Marks it as connected, and gives what it emits as a source, to be built once in `wiring`.
  [[nodiscard]] Source<T> connect(const detail::Wiring& wiring) const {
    plug_.connect(wiring);
    return source_;
  }

 private:
  detail::Plug plug_;
  Source<T> source_;
};

/// Some ports of one type, such as an array or a vector.
template <class R>
concept Ports =
    std::ranges::sized_range<const R> &&
    std::same_as<std::ranges::range_value_t<R>, Port<typename std::ranges::range_value_t<R>::Output>>;

/// A port, and the materialized value of what leads to it.
template <class T, class Mat>
struct Valued {
  Port<T> port;
  Mat value;
};
template <class T, class Mat>
Valued(Port<T>, Mat) -> Valued<T, Mat>;

/// The input of a feedback edge. Connect one port to it, with `|`.
template <Element T>
struct Loop {
  detail::Plug plug;
  Sink<T> sink;
};

}  // namespace penstock::graph

namespace penstock::detail {

/// Erases `source` without flattening a concatenation, whose later parts would be built only in
/// their turn: a port must be built with its graph.
template <PlainSource Src>
Source<ElementOf<Src>> built_at_once(const Src& source) {
  return source.drop_value();
}

/// A port for `source`. One with a materialized value is built at once, to have that value.
template <AnySource Src>
auto port_of(Plug plug, Src source) {
  using T = ElementOf<Src>;
  if constexpr (PlainSource<Src>) {
    return graph::Port<T>{std::move(plug), built_at_once(source)};
  } else {
    const auto edge = std::make_shared<Edge<T>>();
    auto value = plug.wiring().run(source.to(edge_sink<IntoEdge<T>>(plug.label(), edge)));
    return graph::Valued{graph::Port<T>{plug, edge_source(plug.label(), edge)}, std::move(value)};
  }
}

/// `result`, which is a port, a `Valued` or a materialized value, with `earlier` kept as `|` would.
template <class Mat, class Result>
auto after_value(Mat earlier, Result result) {
  return KeepUsed{}(std::move(earlier), std::move(result));
}
template <class Mat, class T>
auto after_value(Mat earlier, graph::Port<T> port) {
  return graph::Valued{std::move(port), std::move(earlier)};
}
template <class Mat, class T, class Later>
auto after_value(Mat earlier, graph::Valued<T, Later> result) {
  return graph::Valued{std::move(result.port), KeepUsed{}(std::move(earlier), std::move(result.value))};
}

}  // namespace penstock::detail

namespace penstock::graph {

/// Where the ports of a graph begin. It is given to the function that describes the graph.
class Builder {
 public:
  explicit Builder(detail::Wiring& wiring) : wiring_(wiring) {}

  /// The output of `source`: a `Port`, or a `Valued` if it has a materialized value.
  template <AnySource Src>
  auto add(Src source, Where where = Where::current()) {
    return detail::port_of(wiring_.output({"the source added", where}), std::move(source));
  }

  /// The two ends of an edge that leads back: the port emits what is sent to the loop. The edge
  /// holds one element, and asks for it without waiting for demand.
  template <Element T>
  std::pair<Port<T>, Loop<T>> feedback(Where where = Where::current()) {
    const detail::Label label{"the feedback edge", where};
    wiring_.note_cycle(label);
    const auto edge = std::make_shared<detail::Edge<T>>();
    return {Port<T>{wiring_.output(label), detail::edge_source(label, edge)},
            Loop<T>{wiring_.input(label), detail::edge_sink<detail::IntoEdge<T, true>>(label, edge)}};
  }

  [[nodiscard]] detail::Wiring& wiring() const { return wiring_; }

 private:
  detail::Wiring& wiring_;
};

template <class T, AnyBlueprint Next>
auto operator|(const Port<T>& port, Next next) {
  detail::Wiring& wiring = port.plug().wiring();
  auto both = port.connect(wiring) | std::move(next);
  if constexpr (!AnyBlueprint<decltype(both)>) {
    return both;  // a misuse, which has been reported
  } else if constexpr (AnySource<decltype(both)>) {
    return detail::port_of(wiring.after(port.plug()), std::move(both));
  } else {
    return wiring.run(both);
  }
}

template <class T, class U>
NotUsed operator|(const Port<T>& port, const Loop<U>& loop) {
  loop.plug.connect(port.plug().wiring());
  return port | loop.sink;
}

template <class T, class Mat, class Next>
auto operator|(Valued<T, Mat> from, Next next) {
  return detail::after_value(std::move(from.value), from.port | std::move(next));
}

}  // namespace penstock::graph
