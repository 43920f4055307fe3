#pragma once

#include <penstock/core/inner.hpp>
#include <penstock/graph/detail/side_output.hpp>

#include <optional>
#include <utility>

namespace penstock::detail {

template <class Snk, class Src>
struct SinkAndSourcePart {
  static constexpr bool inlet = true;
  static constexpr bool outlet = true;

  template <class In>
    requires Accepts<typename Snk::Part, In>
  struct On : Gives<ElementOf<Src>, ResultOf<KeepUsed, MaterializedOf<Snk, In>, MaterializedOf<Src>>> {};

  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<typename On<In>::Mat>& value) const {
    std::optional<MaterializedOf<Snk, In>> left;
    std::optional<MaterializedOf<Src>> right;
    materializer.part_ways(
        Seam<void>(source.part().template build<void>(materializer, std::move(next), right)));
    auto links = sink.part().template build<In>(materializer, ChainEnd{}, left);
    value.emplace(KeepUsed{}(std::move(*left), std::move(*right)));
    return links;
  }

  Snk sink;
  Src source;
};

template <class In, bool Aloud, class Snk, class Src>
auto needs(SinkAndSourcePart<Snk, Src>* /*part*/) {
  PENSTOCK_NEED_ACCEPTED(typename Snk::Part, In)
  return Met{};
}

template <class In, class Snk, class Src>
struct CoupledEnds : SideOutput<In, Snk, ElementOf<Src>> {
  static constexpr bool stateless = true;

  Src source;
  Inner<Src> inner;

  CoupledEnds(Snk to, Src from) : CoupledEnds::SideOutput(std::move(to)), source(std::move(from)) {}

  auto materialize(Materializer& materializer) {
    auto left = CoupledEnds::SideOutput::materialize(materializer);
    return KeepUsed{}(std::move(left), inner.prepare(materializer, source));
  }
  void start(Context& context) {
    CoupledEnds::SideOutput::start(context);
    inner.start(context, AtShutdown::cut_short);
  }

  // It holds nothing, but its demand is the sink's and not downstream's.
  static bool holding() { return false; }

  Ack ready(auto& next) {
    if (!this->side.edge->stopped()) inner.forward(next);
    return inner.done() ? next.fail(inner.failure()) : this->heed(this->outputs.demand(true), next);
  }
  Ack push(In&& element, auto& next) {
    this->side.give_away(element);
    return this->heed(this->outputs.demand(true), next);
  }
};

template <class In, bool Aloud, class Snk, class Src>
auto needs(Generic<CoupledEnds, Snk, Src>* /*stage*/) {
  PENSTOCK_NEED_ACCEPTED(typename Snk::Part, In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// A flow that gives its input to `sink`, and emits the elements of `source`. The two run in actors
/// of their own, and end independently. It keeps their materialized values as `|` does.
///
///     source::iota(1, 9) | flow::from_sink_and_source(sink::ignore(), source::iota(11, 13))   // 11 12
///
/// Emits          when `source` does
/// Backpressures  when `sink` does
/// Completes      when `source` does
/// Cancels        when `sink` does
/// Holds          nothing
/// Pekko          Flow.fromSinkAndSource
template <AnySink Snk, AnySource Src>
auto from_sink_and_source(Snk sink, Src source) {
  return Blueprint{detail::SinkAndSourcePart<Snk, Src>{std::move(sink), std::move(source)}};
}

/// As `from_sink_and_source`, but in one actor, and when either half ends the other does too, with
/// the same failure if there is one.
///
///     source::iota(1, 9) | flow::from_sink_and_source_coupled(sink::ignore(), source::never<int>())
///     // nothing
///
/// Emits          when `source` does
/// Backpressures  when `sink` does
/// Completes      when `source` or upstream does, or `sink` cancels
/// Cancels        when `sink` or downstream does, or `source` ends
/// Holds          one element for the sink
/// Pekko          Flow.fromSinkAndSourceCoupled
template <AnySink Snk, AnySource Src>
auto from_sink_and_source_coupled(Snk sink, Src source, Where where = Where::current()) {
  return make<detail::CoupledEnds, Snk, Src>({"flow::from_sink_and_source_coupled", where}, std::move(sink),
                                             std::move(source));
}

}  // namespace penstock::flow
