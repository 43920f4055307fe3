#pragma once

#include <penstock/core/support/fields.hpp>

#include <memory>
#include <optional>
#include <ranges>
#include <tuple>
#include <variant>

namespace penstock::detail {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <class... Ts, template <class...> class Template>
inline constexpr bool is_a<Template<Ts...>, Template> = true;

/// What a search through the parts of a type makes of one of them.
enum class Finding { none, found, look_inside };

template <class T, class Search, int Depth = 4>
constexpr bool contains();

template <class Search, int Depth>
struct Containing {
  template <class T>
  using Test = std::bool_constant<contains<T, Search, Depth>()>;

  template <template <class...> class Template, class... Parts>
  static constexpr bool any_of(Template<Parts...>* /*whole*/) {
    return (Test<std::remove_cvref_t<Parts>>::value || ...);
  }
};

/// Whether `Search::template in<U>()` finds something in `T`, or in a type that it is made of: by way of
/// pairs, tuples, optionals, variants, smart pointers, containers and structs.
template <class T, class Search, int Depth>
constexpr bool contains() {
  using Parts = Containing<Search, Depth - 1>;
  if constexpr (!std::is_class_v<T>) {
    return std::is_pointer_v<T> && requires { Search::finds_pointers; };
  } else if constexpr (Search::template in<T>() != Finding::look_inside || Depth == 0) {
    return Search::template in<T>() == Finding::found;
  } else if constexpr (is_a<T, std::pair> || is_a<T, std::tuple> || is_a<T, std::optional> ||
                       is_a<T, std::variant>) {
    return Parts::any_of(static_cast<T*>(nullptr));
  } else if constexpr (is_a<T, std::unique_ptr> || is_a<T, std::shared_ptr>) {
    if constexpr (requires { sizeof(typename T::element_type); }) {
      return Parts::template Test<std::remove_cv_t<typename T::element_type>>::value;
    }
    return false;
  } else if constexpr (std::ranges::range<T>) {
    return Parts::template Test<std::ranges::range_value_t<T>>::value;
  } else {
    return HasFieldThat<T, Parts::template Test>;
  }
}

}  // namespace penstock::detail
