#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/constant.hpp>
#include <penstock/core/stages/optional.hpp>

#include <optional>
#include <utility>

namespace penstock::detail {

template <class State, class F>
struct UnfoldState : Stage<void, typename ResultOf<F, State>::value_type::second_type> {
  static constexpr bool ends_for_good = true;
  static constexpr bool never_waits = true;

  State state;
  F f;

  PENSTOCK_INLINE Ack ready(auto& next) {
    if (!next.wants()) return Ack::pause;
    auto step = std::invoke(f, std::move(state));
    if (!step) return Ack::stop;
    state = std::move(step->first);
    return next.push(std::move(step->second));
  }

  void persist(Archive& archive) {
    archive.calls<F, State>();
    archive(state);
  }
};

using AlwaysGoesOn = Constantly<true>;

template <class T, class P, class F>
struct IterateValue : Stage<void, T> {
  static constexpr bool ends_for_good = true;
  static constexpr bool never_waits = true;

  static constexpr AtShutdown at_shutdown =
      std::same_as<P, AlwaysGoesOn> ? AtShutdown::complete : AtShutdown::cut_short;
  T value;
  P goes_on;
  F successor;
  bool begun = false;

  PENSTOCK_INLINE Ack ready(auto& next) {
    if (!next.wants()) return Ack::pause;
    if (std::exchange(begun, true)) value = T(std::invoke(successor, std::move(value)));
    return std::invoke(goes_on, std::as_const(value)) ? next.push(value) : Ack::stop;
  }

  void persist(Archive& archive) {
    archive.calls<F, T>();
    archive(value, begun);
  }
};

}  // namespace penstock::detail

namespace penstock::source {

/// Calls `f(state)` for each element. It returns a `std::optional` of a `std::pair` of the next state
/// and the element. A throw leaves no next state, so it fails the stream whatever supervision says.
///
///     source::unfold(1, [](int n) { return n < 9 ? std::optional{std::pair{n * 2, -n}} : std::nullopt; })
///     // -1 -2 -4 -8
///
/// Emits          the next element, on demand
/// Completes      when `f` returns nothing
/// Holds          the state
/// Pekko          Source.unfold
/// Rx             generate
template <std::movable State, std::move_constructible F>
auto unfold(State state, F f, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUNCTION("source::unfold", "the function", "(state)", F, State)
  PENSTOCK_NEED(
      "source::unfold: the function must return a std::optional of a std::pair of the next state and an "
      "element",
      detail::OptionalElement<detail::ResultOf<F, State>> &&
          requires { typename detail::ResultOf<F, State>::value_type::first_type; })
  PENSTOCK_NEED_WIDE_START("source::unfold", "the first state",
                           typename detail::ResultOf<F, State>::value_type::first_type, State)
  PENSTOCK_NEED("source::unfold: the first of the pair must have the type of the state",
                detail::PassesAs<typename detail::ResultOf<F, State>::value_type::first_type, State>)
  return make<detail::UnfoldState<State, F>>({"source::unfold", where}, std::move(state), std::move(f));
}

/// Emits `first`, `successor(first)` and so on, as a `for` loop counts: while `goes_on(element)`,
/// or without end if that is left out. A throw fails the stream whatever supervision says.
///
///     source::iterate(1, [](int x) { return x < 30; }, [](int x) { return x * 3; })   // 1 3 9 27
///
/// Emits          the next element, which it computes on demand
/// Completes      at the first element that fails the test
/// Holds          the last element
/// Pekko          Source.iterate
template <std::copyable T, std::move_constructible P, std::move_constructible F>
auto iterate(T first, P goes_on, F successor, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_PREDICATE("source::iterate", "the predicate", "(value)", P, const T&)
  PENSTOCK_NEED_FUNCTION("source::iterate", "the function", "(value)", F, T)
  PENSTOCK_NEED_WIDE_START("source::iterate", "the first value", detail::ResultOf<F, T>, T)
  PENSTOCK_NEED("source::iterate: the function must return the type of the first value",
                detail::PassesAs<detail::ResultOf<F, T>, T>)
  return make<detail::IterateValue<T, P, F>>({"source::iterate", where}, std::move(first), std::move(goes_on),
                                             std::move(successor));
}

template <std::copyable T, std::move_constructible F>
auto iterate(T first, F successor, Where where = Where::current()) {
  return iterate(std::move(first), detail::AlwaysGoesOn{}, std::move(successor), where);
}

}  // namespace penstock::source
