#pragma once

#include <penstock/graph/detail/edge_ends.hpp>

#include <memory>
#include <utility>

namespace penstock::detail {

/// An edge that leads to a sink whose type is known, so that an element is pushed to it with no virtual call.
template <class T, class Snk>
struct Branch {
  auto build(Materializer& materializer, const Snk& sink) const {
    return run_apart(materializer, edge_source({"a side output"}, edge).to(sink, keep::right));
  }

  /// Gives it `make()`, unless it has stopped. Returns whether it wants another.
  PENSTOCK_INLINE bool give(auto make) const {
    using Links = decltype(std::declval<Later<typename Snk::Part, T, ChainEnd>>().build());
    if constexpr (std::is_same_v<Links, Seam<T>>) {
      return !edge->stopped() && edge->give(make());
    } else {
      return edge->template give_to<Links>(make);
    }
  }
  PENSTOCK_INLINE bool give_copy(const T& element) const {
    return give([&]() PENSTOCK_INLINE_LAMBDA { return T(element); });
  }
  PENSTOCK_INLINE bool give_away(T& element) const {
    return give([&]() PENSTOCK_INLINE_LAMBDA -> T&& { return std::move(element); });
  }

  std::shared_ptr<Edge<T>> edge = std::make_shared<Edge<T>>();
};

/// The base of a flow with a second output, which leads to a sink.
template <class In, class Snk, class Out = In>
struct SideOutput : EdgeWriter<In, Out> {
  static constexpr bool only_forwards = true;
  Branch<In, Snk> side;
  Snk sink;

  explicit SideOutput(Snk to, Branch<In, Snk> branch = {})
      : EdgeWriter<In, Out>({branch.edge}), side(std::move(branch)), sink(std::move(to)) {}

  auto materialize(Materializer& materializer) {
    this->outputs.place(materializer);
    return side.build(materializer, sink);
  }

  /// The stricter of the two outputs' answers.
  Ack ready(auto& next) {
    if (!side.edge->full() && !side.edge->stopped()) return next.ready();
    return this->heed(this->outputs.wait(true), next);
  }
};

}  // namespace penstock::detail
