#pragma once

#include <penstock/graph/detail/outlets.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <utility>

namespace penstock::detail {

/// All that comes before a flow or a sink, as a source that runs once.
template <class In>
using UpstreamSource = decltype(lane_source<In>({}, nullptr));

/// The flow that is the source `f(upstream)`, or the sink that is the whole stream `f(upstream)`.
template <bool HasOutlet, class F>
struct ThroughPart {
  static constexpr bool inlet = true;
  static constexpr bool outlet = HasOutlet;

  template <class In>
    requires Element<In> && std::invocable<const F&, UpstreamSource<In>>
  struct On {
    using Rest = ResultOf<const F, UpstreamSource<In>>;
    using Out = ElementOf<Rest>;
    using Mat = MaterializedOf<Rest>;
  };

  template <class In, class Next>
  auto build(Materializer& materializer, [[maybe_unused]] Next next,
             std::optional<typename On<In>::Mat>& value) const {
    const auto lane = std::make_shared<Lane<In>>();
    const auto rest = f(lane_source(label, lane));
    if constexpr (outlet) {
      materializer.cut(Seam<void>(rest.part().template build<void>(materializer, std::move(next), value)));
    } else {
      value.emplace(run_apart(materializer, rest));
    }
    std::optional<NotUsed> none;
    return into_lane(label, lane).part().template build<In>(materializer, ChainEnd{}, none);
  }

  Label label;
  F f;
};

template <class F>
auto flow_through(const Label& label, F f) {
  return Blueprint{ThroughPart<true, F>{label, std::move(f)}};
}

template <class F>
auto sink_through(const Label& label, F f) {
  return Blueprint{ThroughPart<false, F>{label, std::move(f)}};
}

}  // namespace penstock::detail
