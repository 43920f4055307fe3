#pragma once

// What a file that defines an operator includes: the stage protocol, and the functions that make a
// blueprint of a stage.

#include <penstock/core/blueprint.hpp>
#include <penstock/core/blueprint/stage_part.hpp>
#include <penstock/core/count.hpp>
#include <penstock/core/engine/result.hpp>
#include <penstock/core/stage.hpp>

#include <functional>
#include <utility>

namespace penstock {

namespace detail {

template <bool Inlet, class S>
auto own_stage(const Label& label, S stage) {
  static_assert(
      SpellsHooksRight<S>,
      "a stage's hooks are materialize, start, push, ready, holding, complete, fail, restart and end");
  return Blueprint{stage_part<Inlet, true, Fixed<S>>(label, std::move(stage))};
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
auto make(const Label& label, Args... args) {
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
auto make(const Label& label, Args... args) {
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
  return result_of(detail::own_stage<true>({"sink::stage", where}, std::move(stage)));
}

}  // namespace sink
}  // namespace penstock
