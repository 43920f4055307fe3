#pragma once

#include <penstock/inspect/detail/reshape.hpp>
#include <penstock/inspect/diagram.hpp>

namespace penstock::detail::survey {

/// Has `sketch` build parts for a run that never starts, and maps them.
inspect::Diagram draw(const std::function<void(Materializer&)>& sketch);

template <class P>
constexpr bool is_one_stage = false;
template <bool Inlet, bool Outlet, class Chooser, class... Args>
constexpr bool is_one_stage<StagePart<Inlet, Outlet, Chooser, Args...>> = true;

/// Builds each part by itself, so that one which must not be built hides no other.
template <class In, class P>
void sketch(Materializer& materializer, const P& part) {
  using Out = OutOf<P, In>;
  std::optional<MatOf<P, In>> value;
  try {
    part.template build<In>(materializer, std::conditional_t<std::is_void_v<Out>, ChainEnd, Seam<Out>>{},
                            value);
  } catch (const Refusal&) {
    Surveyor::of(materializer).skip_refused(is_one_stage<P>);
  }
}
template <class In, class P, class F>
void sketch(Materializer& materializer, const MapValue<P, F>& part);
template <class In, class P>
void sketch(Materializer& materializer, const Attributed<P>& part);

template <class In, class A, class B, class Keep>
void sketch(Materializer& materializer, const Compose<A, B, Keep>& part) {
  sketch<OutOf<A, In>>(materializer, part.second);
  sketch<In>(materializer, part.first);
}
template <class In, class P, class F>
void sketch(Materializer& materializer, const MapValue<P, F>& part) {
  sketch<In>(materializer, part.part);
}
template <class In, class P>
void sketch(Materializer& materializer, const Attributed<P>& part) {
  const Scoped inside{materializer.attributes, inherit(materializer.attributes, part.attributes)};
  sketch<In>(materializer, part.part);
}

}  // namespace penstock::detail::survey

namespace penstock::inspect {

/// The diagram of a blueprint, which is not run. For a flow or a sink, name the input: `draw<int>(flow)`.
/// What a stage builds only as it runs, such as the inner sources of `flat_map_concat`, is not in it.
template <class In = void, AnyBlueprint B>
  requires(B::Part::inlet != std::is_void_v<In>) && detail::Accepts<typename B::Part, In>
Diagram draw(const B& blueprint) {
  return detail::survey::draw(
      [&](Materializer& materializer) { detail::survey::sketch<In>(materializer, blueprint.part()); });
}

}  // namespace penstock::inspect
