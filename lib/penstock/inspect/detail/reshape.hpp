#pragma once

// Other forms of a blueprint's type. Only a program that inspects a blueprint compiles them.

#include <penstock/core/operator.hpp>
#include <penstock/inspect/detail/surveyor.hpp>

namespace penstock::detail::survey {

/// `part`, with `change` of each part that is neither a composition nor a wrapper.
template <class P>
auto reshape(const P& part, auto change) {
  return change(part);
}
template <class P, class F>
auto reshape(const MapValue<P, F>& part, auto change);
template <class P>
auto reshape(const Attributed<P>& part, auto change);

template <class A, class B, class Keep>
auto reshape(const Compose<A, B, Keep>& part, auto change) {
  auto first = reshape(part.first, change);
  auto second = reshape(part.second, change);
  return Compose<decltype(first), decltype(second), Keep>{std::move(first), std::move(second), part.keep};
}
template <class P, class F>
auto reshape(const MapValue<P, F>& part, auto change) {
  auto inner = reshape(part.part, change);
  return MapValue<decltype(inner), F>{std::move(inner), part.f};
}
template <class P>
auto reshape(const Attributed<P>& part, auto change) {
  auto inner = reshape(part.part, change);
  return Attributed<decltype(inner)>{{}, std::move(inner), part.attributes};
}

/// Where a boundary was.
struct NoCut {
  static constexpr bool inlet = true;
  static constexpr bool outlet = true;

  template <class In>
  struct On : Gives<In, NotUsed> {};

  template <class In, class Next>
  Next build(Materializer& /*materializer*/, Next next, std::optional<NotUsed>& value) const {
    value.emplace();
    return next;
  }
};

struct Uncut {
  NoCut operator()(const Cut& /*cut*/) const { return {}; }
  auto operator()(const auto& part) const { return part; }
};

/// Whether `Next` is the end of a sink, rather than a further stage.
template <class Next>
constexpr bool is_an_end = std::is_base_of_v<ChainEnd, Next>;
template <class R>
constexpr bool is_an_end<Result<R>> = true;

/// `P`, with a seam after it that the surveyor may tap or cut.
template <class P>
struct Seamed : Like<P> {
  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<MatOf<P, In>>& value) const {
    using Out = OutOf<P, In>;
    Surveyor& surveyor = Surveyor::of(materializer);
    surveyor.learn<In>();
    if constexpr (is_an_end<Next>) {
      return part.template build<In>(materializer, std::move(next), value);
    } else {
      surveyor.learn<Out>();
      Seam<Out> rest(std::move(next));
      offer_seam(materializer, rest);
      if constexpr (std::is_same_v<P, Cut>) {
        if (surveyor.plan().cuts.as_written)
          return Seam<In>(part.template build<In>(materializer, std::move(rest), value));
        value.emplace();
        return rest;
      } else {
        return part.template build<In>(materializer, std::move(rest), value);
      }
    }
  }

  P part;
};

struct AddSeam {
  ResultPart operator()(ResultPart end) const { return end; }
  template <class P>
  Seamed<P> operator()(const P& part) const {
    return {{}, part};
  }
};

/// A whole stream, each run of which is followed by the surveyor that `appoint` gives.
template <class Mat>
struct Surveyed {
  static constexpr bool inlet = false;
  static constexpr bool outlet = false;

  template <class In>
  struct On : Gives<void, Mat> {};

  template <class In>
  Seam<void> build(Materializer& materializer, ChainEnd end, std::optional<Mat>& value) const {
    return appoint()->survey(materializer,
                             [&] { return stream.part().template build<void>(materializer, end, value); });
  }

  Runnable<Mat> stream;
  std::function<std::shared_ptr<Surveyor>()> appoint;
};

template <class Mat>
Mat run_surveyed(Engine& engine, Runnable<Mat> stream, const std::shared_ptr<Surveyor>& surveyor) {
  return Blueprint{Surveyed<Mat>{std::move(stream), [&surveyor] { return surveyor; }}}.run(engine);
}

template <class B, class Change = AddSeam>
Runnable<MaterializedOf<B>> with_seams(const B& stream, Change add_seam = {}) {
  return Blueprint{reshape(stream.part(), add_seam)};
}

template <class B>
Runnable<MaterializedOf<B>> without_cuts(const B& stream) {
  return Blueprint{reshape(stream.part(), Uncut{})};
}

}  // namespace penstock::detail::survey

namespace penstock::inspect {

/// A blueprint that can run: it has both its source and its sink.
template <class B>
concept WholeStream = AnyBlueprint<B> && !B::Part::inlet && !B::Part::outlet;

}  // namespace penstock::inspect
