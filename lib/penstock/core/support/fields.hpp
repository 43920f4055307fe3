#pragma once

// Looks into an aggregate. Boost.PFR does too, but stops the build at one that it cannot take apart,
// whereas any type may be an element.

#include <concepts>
#include <cstddef>
#include <cstdlib>
#include <type_traits>
#include <utility>

namespace penstock::detail {

inline constexpr std::size_t most_fields = 16;

template <class T>
using NoType = std::false_type;

/// Initializes a field of a `Whole`, or a base, unless `Refused` holds for its type.
template <class Whole, template <class> class Refused = NoType>
struct AnyField {
  template <class T>
    requires(!std::same_as<T, Whole> && !Refused<T>::value)
  operator T() const {
    std::abort();  // never called, but Clang wants a body where `T` is in an unnamed namespace
  }
  template <class T>
    requires(!std::same_as<T, Whole> && Refused<T>::value)
  operator T() const = delete;
};

template <class T, std::size_t>
using Repeated = T;

template <class T, class Field, std::size_t... I>
constexpr bool takes_in_braces(std::index_sequence<I...> /*count*/) {
  return requires { T{std::declval<Repeated<Field, I>>()...}; };
}

template <class T, std::size_t Count, class Field = AnyField<T>>
concept TakesFields = takes_in_braces<T, Field>(std::make_index_sequence<Count>{});

/// How many values initialize a `T`, where an array takes one for each of its elements. It counts no
/// further than one past `most_fields`.
template <class T, std::size_t Count = 0>
constexpr std::size_t count_values() {
  if constexpr (Count > most_fields) {
    return Count;
  } else if constexpr (TakesFields<T, Count> && !TakesFields<T, Count + 1>) {
    return Count;
  } else {
    return count_values<T, Count + 1>();
  }
}

template <class T>
concept Struct = std::is_class_v<T> && std::is_aggregate_v<T>;

/// Whether `Test` holds for the type of some field or base of `T`, among those that are counted.
template <class T, template <class> class Test>
concept HasFieldThat =
    Struct<T> && TakesFields<T, count_values<T>()> && !TakesFields<T, count_values<T>(), AnyField<T, Test>>;

template <class T, std::size_t... I>
constexpr bool takes_in_parentheses(std::index_sequence<I...> /*count*/) {
  return requires { T(std::declval<Repeated<AnyField<T>, I>>()...); };
}

template <class T>
constexpr bool has_an_array() {
  return count_values<T>() > 0 && !takes_in_parentheses<T>(std::make_index_sequence<count_values<T>()>{});
}

template <class Whole>
struct HinderingBindings {
  template <class T>
  using Test = std::bool_constant<std::is_union_v<T> || std::is_base_of_v<T, Whole>>;
};

/// A struct that a structured binding takes apart: it has no base, union or array, and few enough fields.
template <class T>
concept PlainStruct = Struct<T> && !requires { std::tuple_size<T>::value; } && count_values<T>() >= 1 &&
                      count_values<T>() <= most_fields && !has_an_array<T>() &&
                      !HasFieldThat<T, HinderingBindings<T>::template Test>;

/// Calls `f(fields...)`.
template <PlainStruct T>
void with_fields(const T& whole, auto&& f) {
#define PENSTOCK_FIELDS(count, ...)             \
  if constexpr (count_values<T>() == (count)) { \
    const auto& [__VA_ARGS__] = whole;          \
    f(__VA_ARGS__);                             \
  }
  PENSTOCK_FIELDS(1, a)
  PENSTOCK_FIELDS(2, a, b)
  PENSTOCK_FIELDS(3, a, b, c)
  PENSTOCK_FIELDS(4, a, b, c, d)
  PENSTOCK_FIELDS(5, a, b, c, d, e)
  PENSTOCK_FIELDS(6, a, b, c, d, e, g)
  PENSTOCK_FIELDS(7, a, b, c, d, e, g, h)
  PENSTOCK_FIELDS(8, a, b, c, d, e, g, h, i)
  PENSTOCK_FIELDS(9, a, b, c, d, e, g, h, i, j)
  PENSTOCK_FIELDS(10, a, b, c, d, e, g, h, i, j, k)
  PENSTOCK_FIELDS(11, a, b, c, d, e, g, h, i, j, k, l)
  PENSTOCK_FIELDS(12, a, b, c, d, e, g, h, i, j, k, l, m)
  PENSTOCK_FIELDS(13, a, b, c, d, e, g, h, i, j, k, l, m, n)
  PENSTOCK_FIELDS(14, a, b, c, d, e, g, h, i, j, k, l, m, n, o)
  PENSTOCK_FIELDS(15, a, b, c, d, e, g, h, i, j, k, l, m, n, o, p)
  PENSTOCK_FIELDS(16, a, b, c, d, e, g, h, i, j, k, l, m, n, o, p, q)
#undef PENSTOCK_FIELDS
}

}  // namespace penstock::detail
