#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/emit.hpp>
#include <penstock/core/stages/supervision.hpp>

#include <optional>

namespace penstock::detail {

template <class In, class F>
struct KeepAlive : Stage<In, In> {
  Duration interval;
  F filler;
  std::optional<TimePoint> due{};
  std::optional<In> held{};  // read ahead, so that a slow downstream is not taken for an idle upstream

  void start(Context& context) {
    if (!due) restart_interval(context);
  }
  void restart_interval(const Context& context) { due = later(context.now(), interval); }
  [[nodiscard]] bool holding() const { return held.has_value(); }

  Ack push(In&& element, auto& next) {
    if (!next.wants()) {
      held.emplace(std::move(element));
      return Ack::pause;
    }
    next.push(std::move(element));
    restart_interval(next.context());  // the alarm that `ready` has set is early enough
    return Ack::more;
  }

  Ack ready(auto& next) {
    while (next.wants() && (held || next.context().reached(*due))) {
      try {
        held ? emit_held(held, next) : next.push(In(std::invoke(filler)));
      } catch (...) {
        fail_unless_supervised(next);
      }
      restart_interval(next.context());
      if (!next.context().keep_going()) break;
    }
    return held ? Ack::pause : Ack::more;
  }

  void persist(Archive& archive) {
    archive.calls<F>();
    archive.time(due);
    archive.elements(held);
  }
};

template <class In, bool Aloud, class F>
auto needs(Generic<KeepAlive, F>* /*stage*/) {
  PENSTOCK_NEED_FUNCTION("flow::keep_alive", "the filler", "no arguments", F)
  PENSTOCK_NEED_AS_ELEMENT("flow::keep_alive", "the filler's result", ResultOf<F>, In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Passes the elements, and emits `filler()` whenever none has gone out for `interval`.
///
///     source::tick(25ms) | flow::keep_alive(10ms, [] { return -1; }) | flow::take(6)   // -1 -1 0 -1 -1 1
///
/// Emits          when upstream does, or has been silent for `interval`
/// Backpressures  while it holds an element
/// Completes      when upstream has, and the last element is out
/// Cancels        when downstream does
/// Holds          one element
/// Pekko          keepAlive
template <std::move_constructible F>
auto keep_alive(Duration interval, F filler, Where where = Where::current()) {
  require(interval > Duration::zero(), "flow::keep_alive needs an interval above zero");
  return make<detail::KeepAlive, F>({"flow::keep_alive", where}, interval, std::move(filler));
}

}  // namespace penstock::flow
