#pragma once

// A view, such as a `std::string_view`, that a stage takes of its element is valid only until that stage's
// `push` returns. These tell which stages lend such a view, and which would keep it.

#include <penstock/core/label.hpp>
#include <penstock/core/stage.hpp>
#include <penstock/core/support/contains.hpp>

#include <functional>
#include <ranges>

namespace penstock::detail {

class Scale;

/// A range or a reference whose elements lie elsewhere.
template <class T>
constexpr bool is_view() {
  if constexpr (!std::ranges::view<T>) {
    return is_a<T, std::reference_wrapper>;
  } else if constexpr (requires(T view) { view.base(); } && !std::ranges::borrowed_range<T>) {
    return is_view<std::remove_cvref_t<decltype(std::declval<T>().base())>>();
  } else {
    return std::ranges::borrowed_range<T> && std::is_lvalue_reference_v<std::ranges::range_reference_t<T>>;
  }
}

/// `Bytes`, and the records that are made of them: their text stays in place for as long as a copy lives.
struct SharedText {
  template <class T>
  static constexpr Finding in() {
    if constexpr (requires(const T& thing, Scale& scale) { thing.weigh_on(scale); }) return Finding::found;
    return std::ranges::range<T> ? Finding::none : Finding::look_inside;
  }
};

/// Views outside an `Except`. One that stands beside shared text, as in an `ApacheEntry`, is taken to be of
/// that.
template <class Except>
struct Views {
  template <class T>
  static constexpr Finding in() {
    if constexpr (std::is_same_v<T, Except>) return Finding::none;
    if constexpr (is_view<T>()) return Finding::found;
    return contains<T, SharedText, 1>() ? Finding::none : Finding::look_inside;
  }
};

/// Memory that a view could be taken of.
struct Storage {
  template <class T>
  static constexpr Finding in() {
    if constexpr (is_view<T>()) {
      return Finding::none;
    } else if constexpr (std::ranges::range<T>) {
      return is_view<std::ranges::range_value_t<T>>() ? Finding::none : Finding::found;
    } else if constexpr (is_a<T, std::pair> || is_a<T, std::tuple> || is_a<T, std::optional> ||
                         is_a<T, std::variant>) {
      return Finding::look_inside;
    } else if constexpr (Struct<T>) {
      return has_an_array<T>() ? Finding::found : Finding::look_inside;
    } else {
      return std::is_trivially_destructible_v<T> && sizeof(T) <= 2 * sizeof(void*) ? Finding::none
                                                                                   : Finding::found;
    }
  }
};

template <class T, class Except = void>
concept HoldsView = contains<T, Views<Except>>();

/// What a part of a blueprint does with views.
struct ViewUse {
  bool lends = false;    ///< its output may be a view of something that is gone after `push`
  bool passes = false;   ///< a view that comes in may go out
  bool keeps = false;    ///< it may use a view that comes in after `push` has returned
  bool dangles = false;  ///< within it, a view that is lent is kept

  [[nodiscard]] constexpr ViewUse then(const ViewUse& next) const {
    return {next.lends || (lends && next.passes), passes && next.passes, keeps || (passes && next.keeps),
            dangles || next.dangles || (lends && next.keeps)};
  }
};

/// A stage that holds output keeps its elements, unless its `keeps_elements` says otherwise. One that
/// `only_forwards` emits no view of its own making.
template <class S>
constexpr ViewUse view_use_of_stage() {
  using In = typename S::Input;
  using Out = typename S::Output;
  ViewUse use;
  if constexpr (HoldsView<Out, In> && !requires { S::only_forwards; }) {
    use.lends = contains<In, Storage>();
    use.dangles = use.lends && requires { S::outlasts_element; };
  }
  if constexpr (HoldsView<In>) {
    use.passes = HoldsView<Out> && !requires { S::vouches_for_views; };
    if constexpr (requires { S::keeps_elements; }) {
      use.keeps = S::keeps_elements;
    } else {
      use.keeps = Hooks<S>::holding || (Hooks<S>::complete && HoldsView<Out>);
    }
  }
  return use;
}

/// Of an erased part nothing is known until it is built.
template <class P, class In>
constexpr ViewUse view_use_of() {
  if constexpr (requires { P::template On<In>::views; }) return P::template On<In>::views;
  return {};
}

#define PENSTOCK_DANGLING_VIEW                                                                             \
  "a view of an element would dangle, as a later stage keeps it; make a std::string of it, or a slice of " \
  "its Bytes (if it views something that lasts, follow it with flow::lasting_views())"

[[noreturn]] void throw_dangling_view(const Label& lender);

}  // namespace penstock::detail
