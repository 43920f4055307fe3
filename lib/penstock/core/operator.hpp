#pragma once

// What a file that defines an operator includes: the stage protocol, and the functions that make a
// blueprint of a stage.

#include <penstock/core/blueprint.hpp>
#include <penstock/core/blueprint/stage_part.hpp>
#include <penstock/core/count.hpp>
#include <penstock/core/protocol/result.hpp>
#include <penstock/core/stage.hpp>

#include <functional>
#include <utility>

namespace penstock {

namespace detail {

/// A `next` like the one that the hooks of `S` are given.
template <class S, class Out = typename S::Output>
using OutletFor = Outlet<std::conditional_t<std::is_void_v<Out>, Unhooked, Out>,
                         Link<S, std::conditional_t<std::is_void_v<Out>, ChainEnd, Seam<Out>>>>;

template <class S>
concept PushesRight = std::is_void_v<typename S::Input> || requires(S& s, OutletFor<S>& next) {
  { s.push(std::declval<typename S::Input>(), next) } -> std::same_as<Ack>;
};

template <class S>
concept AnswersReadyRight =
    (!std::is_void_v<typename S::Input> && !Hooks<S>::ready) || requires(S& s, OutletFor<S>& next) {
      { s.ready(next) } -> std::same_as<Ack>;
    };

template <class S>
concept EndsRight = requires(S& s, OutletFor<S>& next, const std::exception_ptr& error) {
  requires !Hooks<S>::complete || requires { s.complete(next); };
  requires !Hooks<S>::fail || requires { s.fail(error, next); };
  requires !Hooks<S>::end || requires { s.end(error); };
};

template <class S>
concept StartsRight = requires(S& s, Materializer& materializer, Context& context) {
  requires !Hooks<S>::materialize || requires { s.materialize(materializer); };
  requires !Hooks<S>::start || requires { s.start(context); };
  requires !Hooks<S>::restart || requires { s.restart(); };
  requires !Hooks<S>::holding || requires { std::as_const(s).holding(); };
};

template <bool Inlet, class S>
auto own_stage([[maybe_unused]] const Label& label, [[maybe_unused]] S stage) {
  if constexpr (!SpellsHooksRight<S>) {
    static_assert(
        SpellsHooksRight<S>,
        "a stage's hooks are materialize, start, push, ready, holding, complete, fail, restart and end");
    return Rejected{};
  } else if constexpr (!PushesRight<S>) {
    static_assert(PushesRight<S>, "a stage needs `Ack push(In element, auto& next)`");
    return Rejected{};
  } else if constexpr (!AnswersReadyRight<S>) {
    static_assert(AnswersReadyRight<S>, "write `Ack ready(auto& next)`, which every source needs");
    return Rejected{};
  } else if constexpr (!EndsRight<S>) {
    static_assert(
        EndsRight<S>,
        "write `complete(auto& next)`, `fail(std::exception_ptr, auto& next)`, `end(std::exception_ptr)`");
    return Rejected{};
  } else if constexpr (!StartsRight<S>) {
    static_assert(StartsRight<S>,
                  "write `materialize(Materializer&)`, `start(Context&)`, `restart()`, `holding() const`");
    return Rejected{};
  } else {
    return Blueprint{stage_part<Inlet, true, Fixed<S>>(label, std::move(stage))};
  }
}

}  // namespace detail

namespace source {

/// A source of a `Stage<void, Out>`. Each run gets a copy.
template <AnyStage S>
  requires std::is_void_v<typename S::Input>
auto stage(S stage, Where where = Where::current()) {
  return detail::own_stage<false>({"source::stage", where}, std::move(stage));
}

/// A source of an `S` that each run makes from copies of `args`.
template <AnyStage S, class... Args>
auto make(const detail::Label& label, Args... args) {
  return Blueprint{detail::stage_part<false, true, detail::Fixed<S>>(label, std::move(args)...)};
}

}  // namespace source

namespace flow {

/// A flow of a `Stage<In, Out>`. Each run gets a copy.
template <AnyStage S>
  requires Element<typename S::Input> && Element<typename S::Output>
auto stage(S stage, Where where = Where::current()) {
  return detail::own_stage<true>({"flow::stage", where}, std::move(stage));
}

/// A flow for any input `In` that `S<In, Extra...>` allows. Each run makes one from copies of `args`.
template <template <class...> class S, class... Extra, class... Args>
auto make(const detail::Label& label, Args... args) {
  return Blueprint{detail::stage_part<true, true, detail::Generic<S, Extra...>>(label, std::move(args)...)};
}

}  // namespace flow

namespace sink {

/// A sink whose `Future` gets the last element of `flow`, or fails with `NoSuchElement`.
/// If the flow's stage has `void` for its output, that is a `Future<void>`.
template <AnyFlow F>
auto result_of(F flow) {
  return std::move(flow) | Blueprint{detail::ResultPart{}};
}

/// A sink of a `Stage<In, Result>`, which pushes its result, or of a `Stage<In, void>`.
template <AnyStage S>
  requires Element<typename S::Input>
auto stage(S stage, Where where = Where::current()) {
  return detail::own_stage<true>({"sink::stage", where}, std::move(stage)) | Blueprint{detail::ResultPart{}};
}

}  // namespace sink
}  // namespace penstock
