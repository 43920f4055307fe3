#pragma once

#include <penstock/flow/map.hpp>
#include <penstock/flow/map_parallel.hpp>
#include <penstock/inspect/detail/reshape.hpp>

#include <functional>
#include <type_traits>

namespace penstock::detail::survey {

template <class F>
using MapPart = StagePart<true, true, Generic<detail::Map, F>, F>;

/// A `std::function` can be called as const even if it holds a mutable lambda.
template <class F>
constexpr bool may_hide_state = false;
template <class Signature>
constexpr bool may_hide_state<std::function<Signature>> = true;
template <class F>
constexpr bool may_hide_state<std::reference_wrapper<F>> = true;

template <class F>
constexpr bool captures_nothing =
    std::is_empty_v<F> || std::is_function_v<std::remove_pointer_t<F>> || std::is_member_pointer_v<F>;

/// Whether `flow::map_parallel` can take the place of a `flow::map` of `F`.
template <class F, class In>
concept Shareable =
    CallableAsConst<F, In> && std::same_as<ResultOf<const F, In>, ResultOf<F, In>> && !may_hide_state<F> &&
    !std::same_as<F, std::identity> && !borrows<In> && !borrows<ResultOf<F, In>>;

/// A `flow::map`, which the surveyor may have built as a `flow::map_parallel`.
template <class F>
struct ShareableMap : Like<MapPart<F>> {
  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<NotUsed>& value) const {
    if constexpr (!Shareable<F, In>) {
      return part.template build<In>(materializer, std::move(next), value);
    } else {
      const std::size_t workers = Surveyor::of(materializer).offer_shareable_map(captures_nothing<F>);
      if (workers == 0) return Seam<In>(part.template build<In>(materializer, std::move(next), value));
      const auto shared =
          flow::map_parallel(workers, part.recipe.template make<F>(part.label), part.label.where);
      return Seam<In>(shared.part().template build<In>(materializer, std::move(next), value));
    }
  }

  MapPart<F> part;
};

struct AddSeamAndShare : AddSeam {
  using AddSeam::operator();
  template <class F>
  Seamed<ShareableMap<F>> operator()(const MapPart<F>& part) const {
    return {{}, {{}, part}};
  }
};

}  // namespace penstock::detail::survey
