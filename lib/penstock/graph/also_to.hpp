#pragma once

#include <penstock/graph/detail/side_output.hpp>

#include <concepts>
#include <functional>
#include <utility>

namespace penstock::detail {

template <class In, class Snk>
struct AlsoTo : SideOutput<In, Snk> {
  using SideOutput<In, Snk>::SideOutput;

  static constexpr bool stateless = true;

  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    const bool wanted = this->side.give_copy(element);
    const Ack answer = next.push(std::move(element));
    return likely(wanted) ? answer : this->ready(next);
  }
};

template <class In, bool Aloud, class Snk>
auto needs(Generic<AlsoTo, Snk>* /*stage*/) {
  PENSTOCK_NEED_COPYABLE("flow::also_to", In)
  PENSTOCK_NEED_ACCEPTED(typename Snk::Part, In)
  return Met{};
}

template <class In, class Snk, class F>
struct DivertTo : SideOutput<In, Snk> {
  static constexpr bool stateless = Stateless<F, const In&>;

  F when;

  DivertTo(Snk to, F test) : SideOutput<In, Snk>(std::move(to)), when(std::move(test)) {}
  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    if (!std::invoke(when, std::as_const(element))) return next.push(std::move(element));
    return this->side.give_away(element) ? Ack::more : this->ready(next);
  }
};

template <class In, bool Aloud, class Snk, class F>
auto needs(Generic<DivertTo, Snk, F>* /*stage*/) {
  PENSTOCK_NEED_ACCEPTED(typename Snk::Part, In)
  PENSTOCK_NEED_PREDICATE("flow::divert_to", "the predicate", "(element)", F, const In&)
  return Met{};
}

template <class In, class Snk>
struct WireTap : SideOutput<In, Snk> {
  static constexpr bool stateless = true;

  static void copy_mark(const Mark& /*mark*/) {}  // nothing is promised to its sink

  using SideOutput<In, Snk>::SideOutput;

  Ack ready(auto& next) { return next.ready(); }
  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    Edge<In>& edge = *this->side.edge;
    if (!edge.wanted() && edge.full()) edge.pop();
    this->side.give_copy(element);
    return next.push(std::move(element));
  }
};

template <class In, bool Aloud, class Snk>
auto needs(Generic<WireTap, Snk>* /*stage*/) {
  PENSTOCK_NEED_COPYABLE("flow::wire_tap", In)
  PENSTOCK_NEED_ACCEPTED(typename Snk::Part, In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Passes each element on, and gives a copy to `sink`, whose materialized value it has. Each side
/// ends when the other does, and fails if that was for a failure.
///
///     source::iota(1, 4) | flow::also_to(sink::ignore())   // 1 2 3
///
/// Emits          when upstream does
/// Backpressures  when downstream does, or the sink is one element behind
/// Completes      when upstream does, or when the sink cancels
/// Cancels        when downstream or the sink does
/// Holds          one element for the sink
/// Pekko          alsoTo
template <AnySink Snk>
auto also_to(Snk sink, Where where = Where::current()) {
  return make<detail::AlsoTo, Snk>({"flow::also_to", where}, std::move(sink));
}

/// Gives the elements for which `when` holds to `sink`, whose materialized value it has, and passes
/// the others on. Each side ends when the other does, and fails if that was for a failure.
///
///     source::iota(1, 6) | flow::divert_to(sink::ignore(), [](int x) { return x % 2 == 0; })   // 1 3 5
///
/// Emits          when upstream emits an element that is not diverted
/// Backpressures  when downstream does, or until the sink has taken its element
/// Completes      when upstream does, or when the sink cancels
/// Cancels        when downstream or the sink does
/// Holds          one element for the sink
/// Pekko          divertTo
template <AnySink Snk, std::move_constructible F>
auto divert_to(Snk sink, F when, Where where = Where::current()) {
  return make<detail::DivertTo, Snk, F>({"flow::divert_to", where}, std::move(sink), std::move(when));
}

/// Passes each element on, and gives a copy to `sink`, whose materialized value it has. The sink
/// can neither slow nor end the stream: while it is busy, all but the newest copy are dropped.
///
///     source::iota(1, 4) | flow::wire_tap(sink::first())   // 1 2 3
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          the newest element that the sink has not taken
/// Pekko          wireTap, WireTap
template <AnySink Snk>
auto wire_tap(Snk sink, Where where = Where::current()) {
  return make<detail::WireTap, Snk>({"flow::wire_tap", where}, std::move(sink));
}

}  // namespace penstock::flow
