#pragma once

#include <penstock/graph/build.hpp>
#include <penstock/graph/detail/junction.hpp>

#include <memory>
#include <utility>

namespace penstock::graph {

/// Closes two flows into a ring, in which each takes what the other emits. The materialized values
/// are theirs, as `|` keeps them, and last a `Future<void>` of how the output of `back` ended.
///
///     graph::join(Flow<int, int>{flow::prepend(source::single(1))},
///                 Flow<int, int>{flow::map([](int x) { return x * 2; }) | flow::take(5)})   // done
///
/// Completes      when the output of `back` does, or is cancelled
/// Holds          one element between the flows in each direction
/// Pekko          Flow.join
template <class A, class B, class ThereMat, class BackMat>
auto join(Flow<A, B, ThereMat> there, Flow<B, A, BackMat> back, Where where = Where::current()) {
  return build([there, back, label = detail::Label{"graph::join", where}](Builder& builder) {
    using detail::IntoEdge;
    detail::Wiring& wiring = builder.wiring();
    wiring.note_cycle(label);
    const auto out = std::make_shared<detail::Edge<B>>();
    const auto home = std::make_shared<detail::Edge<A>>();
    auto first = wiring.run(detail::edge_source(label, home) | there |
                            detail::edge_sink<IntoEdge<B, true>>(label, out));
    const Blueprint last_edge{detail::stage_part<true, true, detail::Fixed<IntoEdge<A, true>>>(label, home)};
    auto second = wiring.run(detail::edge_source(label, out) | back | sink::result_of(last_edge));
    return detail::kept_values(std::move(first), std::move(second));
  });
}

}  // namespace penstock::graph
