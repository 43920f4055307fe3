#pragma once

// Looks into an aggregate. Boost.PFR does too, but stops the build at one that it cannot take apart,
// whereas any type may be an element.

#include <penstock/core/support/bindings.hpp>

#include <concepts>
#include <cstddef>
#include <cstdlib>
#include <string_view>
#include <type_traits>
#include <utility>

namespace penstock::detail {

inline constexpr std::size_t most_fields = 100;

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

 private:
  // Were it deleted, Clang would go on to initialize the fields of a `T` that is an aggregate.
  template <class T>
    requires(!std::same_as<T, Whole> && Refused<T>::value)
  operator T() const {
    std::abort();
  }
};

template <class T, std::size_t>
using Repeated = T;

template <class T, class Field, std::size_t... I>
constexpr bool takes_in_braces(std::index_sequence<I...> /*count*/) {
  return requires { T{std::declval<Repeated<Field, I>>()...}; };
}

template <class T, std::size_t Count, class Field = AnyField<T>>
concept TakesFields = takes_in_braces<T, Field>(std::make_index_sequence<Count>{});

/// How many values initialize a `T`, where an array takes one for each of its elements. If they are
/// more than `most_fields`, or cannot be counted, it is some greater number.
template <class T, std::size_t Count = 0>
constexpr std::size_t count_values() {
  constexpr std::size_t stride = 8;  // each try takes time to compile, and few structs have more fields
  if constexpr (Count > most_fields || Count > 2 * stride + sizeof(T)) {
    return most_fields + 1;
  } else if constexpr (TakesFields<T, Count> && !TakesFields<T, Count + 1>) {
    return Count;
  } else if constexpr (Count > 0 && Count % stride == 0) {
    return count_values<T, Count + (TakesFields<T, Count + stride> ? stride : 1)>();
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

struct AnyReference {
  template <class T>
  operator T&() const {
    std::abort();
  }
};

/// Whether the count stopped at a field that an `AnyField` does not initialize, and that may be left out.
template <class T, std::size_t... I>
constexpr bool has_uncounted_field(std::index_sequence<I...> /*count*/) {
  return requires {
    T{std::declval<Repeated<AnyField<T>, I>>()..., {}};
  } || requires {
    T{std::declval<Repeated<AnyField<T>, I>>()..., AnyReference{}};
  };
}

template <class T>
consteval bool has_in_its_name(std::string_view words) {
  return std::string_view{__PRETTY_FUNCTION__}.find(words) != std::string_view::npos;
}

/// The type of a member such as `struct { float x, y; };`, which both compilers allow. GCC calls the type of
/// a named field unnamed too, but gives that a copy constructor.
template <class T>
concept AnonymousStruct =
    Struct<T> && (has_in_its_name<T>("(anonymous struct") ||
                  (has_in_its_name<T>("<unnamed struct>") && !std::is_copy_constructible_v<T>));

template <class Whole>
struct HinderingBindings {
  template <class T>
  using Test = std::bool_constant<std::is_union_v<T> || std::is_base_of_v<T, Whole> || AnonymousStruct<T>>;
};

/// A struct that a structured binding takes apart: it has no base, union or array, and few enough fields.
template <class T>
concept PlainStruct = Struct<T> && !requires { std::tuple_size<T>::value; } && count_values<T>() >= 1 &&
                      count_values<T>() <= most_fields && !has_an_array<T>() &&
                      !has_uncounted_field<T>(std::make_index_sequence<count_values<T>()>{}) &&
                      !HasFieldThat<T, HinderingBindings<T>::template Test>;

/// Calls `f(fields...)`, and returns its result.
template <PlainStruct T>
constexpr auto with_fields(const T& whole, auto&& f) {
  return Binding<count_values<T>()>::call(whole, f);
}

}  // namespace penstock::detail
