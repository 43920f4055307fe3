#pragma once

#include <penstock/core/blueprint/needs.hpp>
#include <penstock/core/elements.hpp>
#include <penstock/core/materializer.hpp>
#include <penstock/core/protocol/link.hpp>
#include <penstock/core/protocol/views.hpp>
#include <penstock/core/values.hpp>

#include <optional>
#include <type_traits>
#include <utility>

// A part is what a blueprint is made of:
//
//     static constexpr bool inlet, outlet;
//     template <class In> struct On { using Out = ...; using Mat = ...; };  // only for inputs it takes
//     template <class In, class Next> auto build(Materializer&, Next next, std::optional<Mat>& value) const;
//
// An overload of `needs` says why it does not take an input. `build` returns the links of the part, followed
// by `next`. Without an inlet `In` is void, and without an outlet `next` is a `ChainEnd`. A part that has
// `builds_in_place` may be given a `next` that is `Unbuilt`; then no link is moved, and building takes a time
// in proportion to the stages.
namespace penstock::detail {

template <class P, class In>
concept Accepts = requires { typename P::template On<In>; };

template <class P, class In>
using OutOf = typename P::template On<In>::Out;

template <class P, class In>
using MatOf = typename P::template On<In>::Mat;

template <class O, class M>
struct Gives {
  using Out = O;
  using Mat = M;
};

/// The base of a part that has the shape and the types of `P`.
template <class P>
struct Like {
  static constexpr bool inlet = P::inlet;
  static constexpr bool outlet = P::outlet;

  template <class In>
    requires Accepts<P, In>
  struct On : Gives<OutOf<P, In>, MatOf<P, In>> {
    static constexpr ViewUse views = view_use_of<P, In>();
  };
};

template <class In, bool Aloud, class P>
auto needs(Like<P>* /*part*/) {
  PENSTOCK_NEED_ACCEPTED(P, In)
  return Met{};
}

/// The links of `part`, followed by `next`, for when they are needed.
template <class P, class In, class Next>
struct Later {
  static constexpr bool unbuilt = true;

  auto build() const {
    if constexpr (requires { P::builds_in_place; }) {
      return part.template build<In>(materializer, std::move(next), value);
    } else {
      return part.template build<In>(materializer, links_of(next), value);
    }
  }

  const P& part;
  Materializer& materializer;
  Next& next;
  std::optional<MatOf<P, In>>& value;
};

/// Lets an observer, if there is one, put something in front of `seam`.
template <class T>
void offer_seam(Materializer& materializer, Seam<T>& seam) {
  if (auto* observer = materializer.observer()) observer->at_seam(materializer, typeid(T), &seam);
}

template <class From, class To>
struct Convert : Stage<From, To> {
  PENSTOCK_INLINE Ack push(From&& element, auto& next) { return next.push(std::move(element)); }
};

/// Puts `link`, which takes `To`, behind whatever it needs to take `From`.
template <class From, class To, class L>
auto converting(Materializer& materializer, L link) {
  if constexpr (std::is_same_v<From, To>) {
    return link;
  } else {
    return Link<Convert<From, To>, L>{{"a conversion"}, materializer.attributes, {}, std::move(link)};
  }
}

}  // namespace penstock::detail
