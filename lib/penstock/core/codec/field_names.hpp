#pragma once

// The names of a struct's fields. A compiler spells one out where the field's address is the argument of
// a template.

#include <penstock/core/support/fields.hpp>

#include <cstddef>
#include <utility>

namespace penstock::detail {

/// Room for a `T` that is never made, so that its fields have addresses. It is defined, where a declaration
/// would do for most types, because one for a type without linkage is an error.
template <class T>
union Vacant {
  constexpr Vacant() : nothing{} {}
  constexpr ~Vacant() {}  // a defaulted one would be deleted
  char nothing;
  T whole;
};

template <class T>
inline constinit const Vacant<T> vacant{};

/// Clang 16 takes the address of a field as a template's argument only inside a class.
template <std::size_t I, class Field>
struct FieldAddress {
  const Field* address;
};

template <class Indices, class... Fields>
struct FieldAddresses;
template <std::size_t... I, class... Fields>
struct FieldAddresses<std::index_sequence<I...>, Fields...> : FieldAddress<I, Fields>... {};

struct TakeAddresses {
  template <class... Fields>
  constexpr auto operator()(const Fields&... fields) const {
    return FieldAddresses<std::index_sequence_for<Fields...>, Fields...>{{__builtin_addressof(fields)}...};
  }
};

template <class T>
constexpr auto field_addresses() {
  return with_fields(vacant<T>.whole, TakeAddresses{});
}

/// Text that ends with the name of the field, and then only brackets.
template <auto Address>
consteval const char* spelling() {
  return __PRETTY_FUNCTION__;
}

template <class T, std::size_t I, class Field>
inline constexpr const char* field_spelling = spelling<FieldAddress<I, Field>{field_addresses<T>()}>();

template <auto>
struct Constant;

/// A plain struct whose fields all have addresses in it, so that none is a reference or a bit-field.
template <class T>
concept NamedStruct = PlainStruct<T> && requires { typename Constant<field_addresses<T>()>; };

}  // namespace penstock::detail
