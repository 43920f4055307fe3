#pragma once

#include <penstock/graph/build.hpp>
#include <penstock/graph/detail/side_output.hpp>
#include <penstock/graph/fan_out.hpp>

#include <array>
#include <cstddef>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

namespace penstock {

namespace detail {

template <class T>
class ToEveryEdge {
 public:
  static constexpr bool stateless = true;

  PENSTOCK_INLINE void operator()(T&& element, const AnyOutputs& outputs) {
    if (outputs.tally.open != open_) find_open(outputs);
    for (Edge<T>* edge : others_) edge->give(T(std::as_const(element)));
    heir_->give(std::move(element));
  }

 private:
  [[gnu::noinline]] void find_open(const AnyOutputs& outputs) {
    open_ = outputs.tally.open;
    others_.clear();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs.at<T>(i).stopped() || (others_.empty() && i + 1 == outputs.size()))
        others_.push_back(&outputs.at<T>(i));
    }
    heir_ = others_.back();
    others_.pop_back();
  }

  std::size_t open_ = std::numeric_limits<std::size_t>::max();
  Edge<T>* heir_ = nullptr;  // gets the element itself
  std::vector<Edge<T>*> others_;
};

template <class In, class... Snks>
struct ToEverySink : EdgeWriter<In> {
  using Branches = std::tuple<Branch<In, Snks>...>;
  static constexpr bool stateless = true;
  static constexpr std::size_t last = sizeof...(Snks) - 1;

  Branches branches;
  std::tuple<Snks...> sinks;

  explicit ToEverySink(std::tuple<Snks...> to, Branches own = {})
      : EdgeWriter<In>(std::apply([](const auto&... each) { return Edges{each.edge...}; }, own)),
        branches(std::move(own)),
        sinks(std::move(to)) {}

  auto materialize(Materializer& materializer) {
    this->outputs.place(materializer);
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return all_kept(std::tuple<MaterializedOf<Snks, In>...>{
          std::get<I>(branches).build(materializer, std::get<I>(sinks))...});
    }(std::index_sequence_for<Snks...>{});
  }

  Ack ready(auto& next) { return this->heed(this->outputs.demand(false), next); }
  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    return likely(give_from<0>(element)) ? Ack::more : ready(next);
  }

 private:
  /// Returns whether all of them want another.
  template <std::size_t I>
  PENSTOCK_INLINE bool give_from(In& element) {
    const auto& branch = std::get<I>(branches);

    if constexpr (I == last) {
      return branch.give_away(element);
    } else {
      const bool wanted = branch.give_copy(element);
      return likely(give_from<I + 1>(element)) && likely(wanted);
    }
  }
};

template <class In, bool Aloud, class First, class... Rest>
auto needs(Generic<ToEverySink, First, Rest...>* /*stage*/) {
  PENSTOCK_NEED_ACCEPTED(typename First::Part, In)
  PENSTOCK_NEED_MET(Generic<ToEverySink, Rest...>, In)
  return Met{};
}

template <class In, bool Aloud>
auto needs(Generic<ToEverySink>* /*stage*/) {
  PENSTOCK_NEED_COPYABLE("sink::broadcast", In)
  return Met{};
}

}  // namespace detail

namespace graph {

/// Gives each element to every output: a copy to all but one. `broadcast<N>(port)` returns an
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
  using Route = detail::ToEveryEdge<T>;
  return detail::spread<detail::FanOut<T, Route>, T>({"graph::broadcast", where}, port, count,
                                                     options.eager_cancel, Route{});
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
/// Holds          one element for each sink
/// Pekko          Sink.combine
template <AnySink... Snks>
  requires(sizeof...(Snks) > 0)
auto broadcast(Snks... sinks) {
  using Chooser = detail::Generic<detail::ToEverySink, Snks...>;
  return Blueprint{
      detail::stage_part<true, false, Chooser>({"sink::broadcast"}, std::tuple{std::move(sinks)...})};
}

}  // namespace sink
}  // namespace penstock
