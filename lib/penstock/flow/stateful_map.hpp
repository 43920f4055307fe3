#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/accumulator.hpp>
#include <penstock/core/stages/constant.hpp>
#include <penstock/flow/detail/last_word.hpp>

#include <exception>

namespace penstock::detail {

template <class In, class State, class F, class Finish>
struct StatefulMap : Stage<In, ResultOf<F, State&, In>> {
  static constexpr bool keeps_elements = HoldsView<State>;

  Accumulator<State, NotUsed> state;
  F f;
  Finish finish;

  StatefulMap(State first, F step, Finish last)
      : state(std::move(first), {}), f(std::move(step)), finish(std::move(last)) {}
  void start(Context& context) { state.start(context); }
  Ack push(In&& element, auto& next) { return next.push(std::invoke(f, state.value, std::move(element))); }
  void complete(auto& next) {
    emit_last_word([this] { return std::invoke(finish, state.value); }, next);
  }
  void fail(const std::exception_ptr& /*error*/, auto& next) {
    keep_failure([&] { complete(next); }, next);
  }
  void restart() { state.restart(); }

  // What it says at the end may stand for any element.
  static std::size_t backlog() { return std::is_void_v<ResultOf<Finish, State&>> ? 0 : unknown_backlog; }
  void persist(Archive& archive) {
    archive.calls<F, State&, In>();
    state.persist(archive);
  }
};

template <class In, bool Aloud, class State, class F, class Finish>
auto needs(Generic<StatefulMap, State, F, Finish>* /*stage*/) {
  PENSTOCK_NEED_MAPPING("flow::stateful_map", "the function", "(state&, element)", F, State&, In)
  PENSTOCK_NEED("flow::stateful_map: the function changes the state in place; take it as `State&` or `auto&`",
                !std::invocable<F&, State, In>)
  PENSTOCK_NEED_FUNCTION("flow::stateful_map", "`finish`", "(state&)", Finish, State&)
  PENSTOCK_NEED(
      "flow::stateful_map: `finish` must return void, or a std::optional of what the function returns",
      HasLastWord<Finish, State, ResultOf<F, State&, In>>)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Emits `f(state, element)`, where `f` takes the state by reference and may change it. When upstream
/// ends, `finish(state)` may return a last element in a `std::optional`. As in Pekko, that also comes
/// before a failure from upstream. Each run, and each restart, begins with a copy of `state`.
///
///     source::iota(1, 4) | flow::stateful_map(0, [](int& last, int x) { return std::exchange(last, x); },
///                                             [](int last) { return std::optional{last}; })   // 0 1 2 3
///
/// Emits          when upstream does, and what `finish` returns
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does; neither that nor a throw from `f` calls `finish`
/// Holds          the state
/// Pekko          statefulMap
template <Element State, std::move_constructible F, std::move_constructible Finish = detail::DoNothing>
auto stateful_map(State state, F f, Finish finish = {}, Where where = Where::current()) {
  return make<detail::StatefulMap, State, F, Finish>({"flow::stateful_map", where}, std::move(state),
                                                     std::move(f), std::move(finish));
}

}  // namespace penstock::flow
