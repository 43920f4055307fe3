#pragma once

#include <penstock/core/blueprint/part.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace penstock::detail {

/// `A`, then `B`, with the materialized value that `Keep` makes of theirs.
template <class A, class B, class Keep>
struct Compose {
  static constexpr bool inlet = A::inlet;
  static constexpr bool outlet = B::outlet;
  static constexpr bool builds_in_place = true;

  template <class In>
    requires Accepts<A, In> && Accepts<B, OutOf<A, In>>
  struct On {
    using Between = OutOf<A, In>;
    using Out = OutOf<B, Between>;
    using Mat = ResultOf<const Keep, MatOf<A, In>, MatOf<B, Between>>;
    static constexpr ViewUse views = view_use_of<A, In>().then(view_use_of<B, Between>());
  };

  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<typename On<In>::Mat>& value) const {
    using Between = typename On<In>::Between;
    std::optional<MatOf<A, In>> left;
    std::optional<MatOf<B, Between>> right;
    Later<B, Between, Next> rest{second, materializer, next, right};
    auto links = Later<A, In, decltype(rest)>{first, materializer, rest, left}.build();
    value.emplace(keep(std::move(*left), std::move(*right)));
    return links;
  }

  A first;
  B second;
  Keep keep;
};

template <class In, bool Aloud, class A, class B, class Keep>
auto needs(Compose<A, B, Keep>* /*part*/) {
  PENSTOCK_NEED_ACCEPTED(A, In)
  PENSTOCK_NEED_ACCEPTED(B, OutOf<A, In>)
  return Met{};
}

/// `P`, with `F` of its materialized value.
template <class P, class F>
struct MapValue {
  static constexpr bool inlet = P::inlet;
  static constexpr bool outlet = P::outlet;

  template <class In>
    requires Accepts<P, In>
  struct On : Gives<OutOf<P, In>, ResultOf<const F, MatOf<P, In>>> {
    static constexpr ViewUse views = view_use_of<P, In>();
  };

  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<typename On<In>::Mat>& value) const {
    std::optional<MatOf<P, In>> own;
    auto links = part.template build<In>(materializer, std::move(next), own);
    value.emplace(std::invoke(f, std::move(*own)));
    return links;
  }

  P part;
  F f;
};

template <class In, bool Aloud, class P, class F>
auto needs(MapValue<P, F>* /*part*/) {
  PENSTOCK_NEED_ACCEPTED(P, In)
  return Met{};
}

/// `inner`, and from `outer` what that leaves open. Names nest as `outer/inner`.
std::shared_ptr<const Attributes> inherit(const std::shared_ptr<const Attributes>& outer,
                                          const std::shared_ptr<const Attributes>& inner);

/// `P`, with attributes for its stages.
template <class P>
struct Attributed : Like<P> {
  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<MatOf<P, In>>& value) const {
    const Scoped inside{materializer.attributes, inherit(materializer.attributes, attributes)};
    return part.template build<In>(materializer, std::move(next), value);
  }

  P part;
  std::shared_ptr<const Attributes> attributes;
};

}  // namespace penstock::detail
