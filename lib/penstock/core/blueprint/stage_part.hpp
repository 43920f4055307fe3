#pragma once

#include <penstock/core/blueprint/part.hpp>
#include <penstock/core/blueprint/seed.hpp>

#include <type_traits>
#include <utility>

namespace penstock::detail {

template <class S>
struct ValueOf {
  using type = NotUsed;
};
template <class S>
  requires Hooks<S>::materialize
struct ValueOf<S> {
  using Returned = decltype(std::declval<S&>().materialize(std::declval<Materializer&>()));
  using type = std::conditional_t<std::is_void_v<Returned>, NotUsed, Returned>;
};

/// A stage by which elements may come that could not be had again, as those of a `tick` or a range could.
template <class S>
concept BringsElements = requires { requires S::opens_sources; } ||
                         (
                             std::is_void_v<typename S::Input> && !requires { S::never_waits; } &&
                             !requires { S::loses_nothing; });

/// Chooses the same stage for every input.
template <class S>
struct Fixed {
  template <class In>
    requires PassesAs<In, typename S::Input>
  using For = S;
};

template <class In, bool Aloud, class S>
auto needs(Fixed<S>* /*stage*/) {
  PENSTOCK_NEED_DECLARED("this stage", In, typename S::Input)
  return Met{};
}

/// Chooses `S<In, Extra...>`, for an input that meets its `needs` and its constraints.
template <template <class...> class S, class... Extra>
struct Generic {
  template <class In>
    requires Meets<Generic, In> && requires { typename S<In, Extra...>; }
  struct Choice {
    using type = S<In, Extra...>;
  };
  template <class In>
  using For = typename Choice<In>::type;
};

template <class S, class... Args>
S construct(Args&&... args) {
  if constexpr (std::is_aggregate_v<S> && !(sizeof...(Args) == 1 && (std::is_same_v<Args, S> && ...))) {
    return S{{}, std::forward<Args>(args)...};
  } else {
    return S(std::forward<Args>(args)...);
  }
}

template <std::size_t I, class T>
struct NumberedSeed : Seed<T> {
  using Seed<T>::Seed;
};

/// The arguments that a stage is made from, anew for each run.
template <class Indices, class... Args>
struct Recipe;
template <std::size_t... I, class... Args>
struct Recipe<std::index_sequence<I...>, Args...> : NumberedSeed<I, Args>... {
  explicit Recipe(std::in_place_t /*tag*/, Args&&... args) : NumberedSeed<I, Args>(std::move(args))... {}

  template <class S>
  [[nodiscard]] S make([[maybe_unused]] const Label& label) const {
    return construct<S>(static_cast<const NumberedSeed<I, Args>&>(*this).get(label)...);
  }
};

/// A part of one stage.
template <bool Inlet, bool Outlet, class Chooser, class... Args>
struct StagePart {
  static constexpr bool inlet = Inlet;
  static constexpr bool outlet = Outlet;
  static constexpr bool builds_in_place = true;

  template <class In>
    requires requires { typename Chooser::template For<In>; }
  struct On {
    using S = typename Chooser::template For<In>;
    using Out = typename S::Output;
    using Mat = typename ValueOf<S>::type;
    static constexpr ViewUse views = view_use_of_stage<S>();
  };

  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<typename On<In>::Mat>& value) const {
    using S = typename On<In>::S;
    using Links = Link<S, decltype(links_of(next))>;
    if constexpr (std::is_same_v<In, typename S::Input>) {
      return Links{std::in_place, *this, materializer, next, value};
    } else {
      return converting<In, typename S::Input>(materializer,
                                               Links{std::in_place, *this, materializer, next, value});
    }
  }

  template <class S, class Value>
  S make_stage(Materializer& materializer, std::optional<Value>& value) const {
    BuildObserver* observer = nullptr;
    if (materializer.attributes || materializer.last_boundary) {
      observer = materializer.begin_stage(note<S>());
    }
    constexpr ViewUse views = view_use_of_stage<S>();
    if (views.dangles || (views.lends && materializer.downstream.keeps_views)) throw_dangling_view(label);
    if constexpr (requires { S::accepts; }) materializer.run().note(Run::has_accepting_source);
    if constexpr (BringsElements<S>) materializer.run().count_origin();
    S stage = recipe.template make<S>(label);
    if constexpr (!Hooks<S>::materialize) {
      value.emplace();
    } else if constexpr (std::is_void_v<typename ValueOf<S>::Returned>) {
      stage.materialize(materializer);
      value.emplace();
    } else {
      value.emplace(stage.materialize(materializer));
    }
    if constexpr (!requires { requires S::ignores_order; }) {
      materializer.downstream.takes_disorder = requires { requires S::takes_disorder; };
      if constexpr (!requires { S::takes_idle; }) materializer.downstream.idle = nullptr;
      LeadsTo& leads_to = materializer.downstream.leads_to;
      if constexpr (requires { stage.leads_to(leads_to); }) {
        leads_to = stage.leads_to(leads_to);
      } else {
        leads_to = LeadsTo::other;
      }
    }
    if constexpr (HoldsView<typename S::Input>) {
      bool& keeps = materializer.downstream.keeps_views;
      keeps = views.keeps || (views.passes && keeps);
    }
    if (materializer.stage_with_state != nullptr) [[unlikely]] {
      materializer.look_for_state({&stage_table<S>, std::addressof(stage)}, label);
    }
    if (observer != nullptr) observer->leave(materializer);
    return stage;
  }

  template <class S>
  [[nodiscard]] StageNote note() const {
    return {label,
            typeid(Chooser),
            Inlet,
            !std::is_void_v<typename S::Output>,
            Hooks<S>::materialize,
            !(Copyable<Args> && ...)};
  }

  Label label;
  Recipe<std::index_sequence_for<Args...>, Args...> recipe;
};

template <class In, bool Aloud, bool Inlet, bool Outlet, class Chooser, class... Args>
Blame<Chooser, In> needs(StagePart<Inlet, Outlet, Chooser, Args...>* part);

template <bool Inlet, bool Outlet, class Chooser, class... Args>
auto stage_part(const Label& label, Args... args) {
  using Part = StagePart<Inlet, Outlet, Chooser, Args...>;
  return Part{label, decltype(Part::recipe){std::in_place, std::move(args)...}};
}

}  // namespace penstock::detail
