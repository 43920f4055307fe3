#pragma once

// The one codec of nodes, queues on disk and checkpoints.

#include <penstock/core/codec/forms.hpp>
#include <penstock/core/elements.hpp>

#include <new>
#include <string>
#include <type_traits>

namespace penstock {
namespace detail {

template <class T>
concept HasForm =
    std::is_object_v<T> && requires { sizeof(T); } && Element<T> && !std::is_void_v<forms::Form<T>>;

template <class T, int Depth>
constexpr bool is_portable();

template <int Depth, class... Parts>
constexpr bool are_portable(const forms::MadeOf<Parts...>* /*form*/) {
  return (is_portable<std::remove_const_t<Parts>, Depth>() && ...);
}

/// A type that contains itself runs out of depth.
template <class T, int Depth>
constexpr bool is_portable() {
  if constexpr (Depth > 0 && HasForm<T>) {
    constexpr bool all_parts = are_portable<Depth - 1>(static_cast<forms::Form<T>*>(nullptr));
    return all_parts;
  } else {
    return false;
  }
}

}  // namespace detail

/// What can cross nodes and be kept on a disk: numbers, enums, durations, time points, strings, `Bytes`,
/// whatever has a `Codec`, and standard containers, `pair`, `tuple`, `optional`, `variant` and plain structs
/// of these. A plain struct is an aggregate of up to 100 fields, with no base, C array, reference or
/// bit-field.
template <class T>
concept Portable = detail::is_portable<T, detail::deepest_type>();

namespace detail {

template <class T>
void write(std::string& out, const T& value) {
  forms::Form<T>::write(out, value);
}

/// Throws `Malformed`, or what a `Codec` throws.
template <class T>
std::remove_const_t<T> read(Reader& in) {
  return forms::Form<T>::read(in);
}

/// The shapes of some types, with commas between.
template <class... Ts>
std::string shape() {
  return joined_shapes({forms::Form<Ts>::shape...});
}

/// The bytes of some values, one after the other.
template <class... Ts>
std::string encode(const Ts&... values) {
  std::string out;
  (detail::write(out, values), ...);
  return out;
}

/// The codec of a type, for code that does not know the type.
struct AnyForm {
  std::string (*shape)();
  void (*write)(std::string& out, const void* value);
  /// Makes a value in that room. If it throws, there is none.
  void (*read)(Reader& in, void* uninitialized);
};

template <class T>
inline constexpr AnyForm any_form{
    forms::Form<T>::shape,
    [](std::string& out, const void* value) { forms::Form<T>::write(out, *static_cast<const T*>(value)); },
    [](Reader& in, void* uninitialized) { ::new (uninitialized) T(forms::Form<T>::read(in)); }};

/// Null if `T` is not portable.
template <class T>
constexpr const AnyForm* form_of() {
  if constexpr (Portable<T>) {
    return &any_form<T>;
  } else {
    return nullptr;
  }
}

}  // namespace detail
}  // namespace penstock
