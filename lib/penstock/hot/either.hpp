#pragma once

// The joins take their two streams as one stream of a `std::variant<Left, Right>`.

#include <penstock/core/elements.hpp>
#include <penstock/core/stages/key.hpp>
#include <penstock/core/support/contains.hpp>

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>
#include <variant>

namespace penstock {

/// What `either` makes.
template <class F, class G>
struct Either {
  F of_left;
  G of_right;

  template <class L, class R>
    requires std::invocable<const F&, const L&> && std::invocable<const G&, const R&>
  auto operator()(const std::variant<L, R>& element) const
      -> std::common_type_t<detail::KeyFor<const F, L>, detail::KeyFor<const G, R>> {
    if (element.index() == 0) return detail::key_for(of_left, std::get<0>(element));
    return detail::key_for(of_right, std::get<1>(element));
  }
};

/// A function of a `std::variant<Left, Right>`, from a function or a member of each side, as in
/// `either(&Order::id, &Payment::order)`. It gives the key or the time of a join's input.
template <std::move_constructible F, std::move_constructible G>
Either<F, G> either(F of_left, G of_right) {
  return {std::move(of_left), std::move(of_right)};
}

namespace detail {

template <class In>
concept TwoSided = is_a<In, std::variant> && std::variant_size_v<In> == 2;

template <class In>
using LeftOf = std::variant_alternative_t<0, In>;
template <class In>
using RightOf = std::variant_alternative_t<1, In>;

}  // namespace detail
}  // namespace penstock
