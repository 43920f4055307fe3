#pragma once

#include <penstock/core/stages/deferred.hpp>
#include <penstock/flow/kill_switch.hpp>
#include <penstock/flow/map.hpp>
#include <penstock/flow/timeout.hpp>
#include <penstock/graph/detail/inputs.hpp>

#include <algorithm>
#include <atomic>
#include <concepts>
#include <functional>
#include <memory>
#include <utility>

namespace penstock {

/// Two flows in opposite directions that make one layer of a protocol: `down` takes `In` from the
/// layer above and gives `Lower` to the one below, and `up` takes `LowerIn` and gives `Out`.
template <Element In, Element Lower, Element LowerIn, Element Out, class Mat = NotUsed>
class BidiFlow {
 public:
  struct Legs {
    Flow<In, Lower> down;
    Flow<LowerIn, Out> up;
    Mat value{};
  };

  /// `make` is called for each run, so the two flows may share state. They may be in different actors.
  explicit BidiFlow(std::function<Legs()> make) : make_(std::move(make)) {}

  /// This layer on top of another, with their materialized values as `|` keeps them.
  template <class Lowest, class LowestIn, class BelowMat>
  [[nodiscard]] auto atop(BidiFlow<Lower, Lowest, LowestIn, LowerIn, BelowMat> below) const {
    using Both = BidiFlow<In, Lowest, LowestIn, Out, detail::ResultOf<detail::KeepUsed, Mat, BelowMat>>;
    return Both{[make = make_, below]() -> typename Both::Legs {
      auto upper = make();
      auto lower = below.legs();
      return {upper.down | lower.down, lower.up | upper.up,
              detail::kept_values(std::move(upper.value), std::move(lower.value))};
    }};
  }

  /// The flow that leads down through this layer, through `inner`, and up again.
  template <AnyFlow Below>
    requires detail::PassesAs<ElementOf<Below, Lower>, LowerIn>
  [[nodiscard]] auto join(Below inner) const {
    auto stack = [make = make_, inner](Materializer& /*materializer*/) {
      auto own = make();
      auto value = std::make_shared<Mat>(std::move(own.value));
      return own.down.map_materialized([value](NotUsed /*none*/) { return std::move(*value); }) | inner |
             own.up;
    };
    const Blueprint whole{detail::MadeForRun<decltype(stack)>{std::move(stack)}};
    return Flow<In, Out, MaterializedOf<std::decay_t<decltype(whole)>, In>>{whole};
  }

  /// The same layer upside down, as the other side of a connection needs it.
  [[nodiscard]] auto reversed() const {
    using Reversed = BidiFlow<LowerIn, Out, In, Lower, Mat>;
    return Reversed{[make = make_]() -> typename Reversed::Legs {
      auto own = make();
      return {std::move(own.up), std::move(own.down), std::move(own.value)};
    }};
  }

  /// The flows for one run.
  [[nodiscard]] Legs legs() const { return make_(); }

 private:
  std::function<Legs()> make_;
};

namespace detail {

template <class T>
struct IdleEitherWay : Stage<T, T> {
  static constexpr bool stateless = true;

  Duration limit;
  std::shared_ptr<std::atomic<TimePoint>> last;  // the latest element in either direction

  void start(Context& context) { note(context.now()); }
  Ack ready(auto& next) {
    if (!next.context().reached(later(last->load(), limit))) return next.ready();
    return next.fail(timed_out(next.context(), Awaiting::next_element, limit));
  }
  Ack push(T&& element, auto& next) {
    note(next.context().now());
    return next.push(std::move(element));
  }

  void note(TimePoint now) const { last->store(std::max(now, last->load())); }
};

}  // namespace detail

namespace bidi {

/// A layer of two flows. `atop` stacks layers, `reversed` turns one over, and `join` closes its
/// lower side with a flow.
///
///     source::iota(1, 4) | bidi::from_flows<int, int>(flow::take(2), flow::map(std::negate{}))
///                              .atop(bidi::kill_switch<int, int>().reversed())
///                              .join(flow::map([](int x) { return x * 10; }))   // -10 -20
///
/// Holds          what the flows hold
/// Pekko          BidiFlow.fromFlows, BidiFlow.atop, BidiFlow.join, BidiFlow.reversed
template <Element In, Element LowerIn, AnyFlow Down, AnyFlow Up>
auto from_flows(Down down, Up up) {
  using Bidi = BidiFlow<In, ElementOf<Down, In>, LowerIn, ElementOf<Up, LowerIn>>;
  return Bidi{[both = typename Bidi::Legs{std::move(down), std::move(up)}] { return both; }};
}

/// A layer that maps each element with `down` on its way down, and with `up` on its way up.
///
///     source::iota(1, 3) |
///         bidi::from_functions<int, std::string>([](int x) { return std::to_string(x); },
///                                                [](const std::string& s) { return std::stoi(s); })
///             .join(flow::map([](const std::string& s) { return s + s; }))   // 11 22
///
/// Holds          nothing
/// Pekko          BidiFlow.fromFunctions
template <Element In, Element LowerIn, std::move_constructible Down, std::move_constructible Up>
auto from_functions(Down down, Up up, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(Down)
  PENSTOCK_NEED_MAPPING("bidi::from_functions", "`down`", "(In)", Down, In)
  PENSTOCK_NEED_MAPPING("bidi::from_functions", "`up`", "(LowerIn)", Up, LowerIn)
  return from_flows<In, LowerIn>(flow::map(std::move(down), where), flow::map(std::move(up), where));
}

/// A layer that passes elements both ways until its materialized value, a `KillSwitch`, ends both.
///
///     source::iota(1, 4) | bidi::kill_switch<int, int>().join(flow::take(2))   // 1 2
///
/// Holds          nothing
/// Pekko          KillSwitches.singleBidi
template <Element Down, Element Up>
auto kill_switch(Where where = Where::current()) {
  using Bidi = BidiFlow<Down, Down, Up, Up, KillSwitch>;
  return Bidi{[where]() -> typename Bidi::Legs {
    const KillSwitch own;
    return {own.flow(where), own.flow(where), own};
  }};
}

/// A layer that fails both ways with `StreamTimeout` when no element has passed either way for `limit`.
///
///     source::tick(10ms) | bidi::idle_timeout<std::int64_t, std::int64_t>(15ms).join(flow::take(3))
///     // 0 1 2
///
/// Holds          nothing
/// Pekko          BidiFlow.bidirectionalIdleTimeout
template <Element Down, Element Up>
auto idle_timeout(Duration limit, Where where = Where::current()) {
  require(limit > Duration::zero(), "a timeout needs a time above zero");
  using Bidi = BidiFlow<Down, Down, Up, Up>;
  return Bidi{[limit, where]() -> typename Bidi::Legs {
    const auto last = std::make_shared<std::atomic<TimePoint>>(TimePoint::min());
    const auto leg = flow::make<detail::IdleEitherWay>({"bidi::idle_timeout", where}, limit, last);
    return {leg, leg};
  }};
}

}  // namespace bidi
}  // namespace penstock
