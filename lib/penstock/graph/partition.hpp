#pragma once

#include <penstock/graph/fan_out.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

namespace penstock {

namespace detail {

/// A pair, a tuple or an array.
template <class T, class F>
struct ToChosenOutput {
  static constexpr bool stateless = Stateless<F, const T&>;

  F choose;

  void operator()(T&& element, Outputs<T>& outputs) {
    const auto index = std::invoke(choose, std::as_const(element));
    outputs.give(index, std::move(element));
  }
};

template <class T>
concept HasParts = requires { std::tuple_size<T>::value; };

template <class F, class Parts, class Indices = std::make_index_sequence<std::tuple_size_v<Parts>>>
struct ToEdgeOfEachPart;

template <class F, class Parts, std::size_t... I>
struct ToEdgeOfEachPart<F, Parts, std::index_sequence<I...>> {
  template <std::size_t Index>
  using Part = std::decay_t<std::tuple_element_t<Index, Parts>>;
  [[no_unique_address]] F split;

  static auto ports(const Junction& junction, Edges& edges) {
    return std::tuple<graph::Port<Part<I>>...>{add_output<Part<I>>(junction, edges)...};
  }

  void operator()(auto&& element, const AnyOutputs& outputs) {
    Parts parts = std::invoke(split, std::forward<decltype(element)>(element));
    // NOLINTNEXTLINE(bugprone-use-after-move): each step moves another part
    (offer(outputs.at<Part<I>>(I), std::get<I>(std::move(parts))), ...);
  }

  template <class T>
  static void offer(Edge<T>& edge, std::type_identity_t<T> part) {
    if (!edge.stopped()) edge.give(std::move(part));
  }
};

template <class T, class F>
auto unzipped(const Label& label, const graph::Port<T>& port, F split, FanOutOptions options) {
  using Route = ToEdgeOfEachPart<F, ResultOf<F, T>>;
  Edges edges;
  auto outputs = Route::ports(Junction{label, port}, edges);
  port | edge_sink<FanOut<T, Route>>(label, std::move(edges), options.eager_cancel, Route{std::move(split)});
  return outputs;
}

}  // namespace detail

namespace graph {

/// Gives each element to the output whose number is `choose(element)`, and fails if there is no
/// such output. `partition<N>(port, choose)` returns an array of ports, and
/// `partition(port, count, choose)` a vector. Elements for a cancelled output are discarded.
///
///     source::from_graph([](graph::Builder& g) {
///       auto [even, odd] = graph::partition<2>(g.add(source::iota(0, 4)), [](int x) { return x % 2; });
///       return graph::zip(even, odd);
///     })   // (0,1) (2,3)
///
/// Emits          when an output wants an element, and the one before has been taken
/// Backpressures  until the chosen output takes its element
/// Completes      or fails each output after its last element
/// Cancels        when all outputs have, or with `eager_cancel` when one has
/// Holds          one element
/// Pekko          Partition
template <class T, std::move_constructible F>
std::vector<Port<T>> partition(const Port<T>& port, Count count, F choose, FanOutOptions options = {},
                               Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUNCTION("graph::partition", "the function", "(element)", F, const T&)
  PENSTOCK_NEED("graph::partition: the function must return the index of an output",
                std::integral<detail::ResultOf<F, const T&>>)
  return detail::routed<T>({"graph::partition", where}, port, count,
                           detail::ToChosenOutput<T, F>{std::move(choose)}, options);
}

template <std::size_t N, class T, std::move_constructible F>
std::array<Port<T>, N> partition(const Port<T>& port, F choose, FanOutOptions options = {},
                                 Where where = Where::current()) {
  return detail::as_array<N>(graph::partition(port, N, std::move(choose), options, where));
}

/// Gives each part of a pair or a tuple to an output of its own. Returns a tuple of ports.
///
///     source::from_graph([](graph::Builder& g) {
///       auto [left, right] = graph::unzip(g.add(source::single(std::pair{1, 2})));
///       return graph::zip(right, left);
///     })   // (2,1)
///
/// Emits          when one output wants an element, and every output has taken the one before
/// Backpressures  when the slowest output is one element behind
/// Completes      or fails each output after its last element
/// Cancels        when all outputs have, or with `eager_cancel` when one has
/// Holds          one element for each output
/// Pekko          Unzip
template <class T>
auto unzip(const Port<T>& port, FanOutOptions options = {}, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(T)
  PENSTOCK_NEED("graph::unzip: an element must be a pair, a tuple or an array", detail::HasParts<T>)
  return detail::unzipped({"graph::unzip", where}, port, std::identity{}, options);
}

/// Unzips the pair or tuple `split(element)`.
///
///     source::from_graph([](graph::Builder& g) {
///       auto digits = [](int x) { return std::pair{x / 10, x % 10}; };
///       auto [tens, units] = graph::unzip_with(g.add(source::single(42)), digits);
///       return graph::zip(units, tens);
///     })   // (2,4)
///
/// Emits          when one output wants an element, and every output has taken the one before
/// Backpressures  when the slowest output is one element behind
/// Completes      or fails each output after its last element
/// Cancels        when all outputs have, or with `eager_cancel` when one has
/// Holds          one element for each output
/// Pekko          UnzipWith
template <class T, std::move_constructible F>
auto unzip_with(const Port<T>& port, F split, FanOutOptions options = {}, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUNCTION("graph::unzip_with", "the function", "(element)", F, T)
  PENSTOCK_NEED("graph::unzip_with: the function must return a pair, a tuple or an array",
                detail::HasParts<detail::ResultOf<F, T>>)
  return detail::unzipped({"graph::unzip_with", where}, port, std::move(split), options);
}

}  // namespace graph
}  // namespace penstock
