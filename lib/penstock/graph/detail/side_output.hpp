#pragma once

#include <penstock/graph/detail/outlets.hpp>

#include <algorithm>
#include <memory>
#include <utility>

namespace penstock::detail {

/// The base of a flow with a second output, which leads to a sink.
template <class In, class Snk, class Out = In>
struct SideOutput : LaneWriter<In, Out> {
  Snk sink;

  explicit SideOutput(Snk to) : LaneWriter<In, Out>({std::make_shared<Lane<In>>()}), sink(std::move(to)) {}

  auto materialize(Materializer& materializer) {
    this->outlets.place(materializer);
    const auto lane = std::static_pointer_cast<Lane<In>>(this->outlets.all().front());
    return run_apart(materializer, lane_source({"a side output"}, lane).to(sink, keep::right));
  }

  Ack ready(auto& next) {
    side().begin_poll();
    return both(next);
  }

  Lane<In>& side() { return this->outlets.template at<In>(0); }
  /// The stricter of the two outputs' answers.
  PENSTOCK_INLINE Ack both(auto& next) {
    if (side().stopped) return next.fail(side().cause);
    return side().full() ? std::max(next.ready(), Ack::pause) : next.ready();
  }
};

}  // namespace penstock::detail
