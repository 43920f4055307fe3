#pragma once

#include <concepts>
#include <ranges>
#include <tuple>
#include <type_traits>
#include <utility>

namespace penstock {

/// The element of a stream that only says that something has happened.
struct Done {
  friend bool operator==(Done, Done) = default;
};

/// What a stream can carry: any object that can be moved.
template <class T>
concept Element = std::is_object_v<T> && std::move_constructible<T> && std::same_as<T, std::decay_t<T>>;

namespace detail {

// A standard container claims to be copyable even when its elements are not.
template <class T>
inline constexpr bool really_copyable = std::is_copy_constructible_v<T>;
template <class T>
  requires(std::is_object_v<typename T::value_type> && !std::same_as<typename T::value_type, T> &&
           !std::ranges::view<T>)
inline constexpr bool really_copyable<T> =
    std::is_copy_constructible_v<T> && really_copyable<typename T::value_type>;
template <class A, class B>
inline constexpr bool really_copyable<std::pair<A, B>> = really_copyable<A> && really_copyable<B>;
template <class... Ts>
inline constexpr bool really_copyable<std::tuple<Ts...>> = (really_copyable<Ts> && ...);

// A view of an element that is about to be destroyed, such as a string as a string_view.
template <class From, class To>
concept Dangles =
    std::is_class_v<From> && std::ranges::borrowed_range<To> && !std::ranges::borrowed_range<From>;

}  // namespace detail

template <class T>
concept Copyable = detail::really_copyable<T>;

namespace detail {

/// `From` holds a number that `To` may not be able to hold.
template <class From, class To>
concept Narrows =
    std::is_arithmetic_v<From> && std::is_arithmetic_v<To> && !requires(From from) { To{from}; };

/// An element of type `From` can be passed where `To` is expected, whole and valid.
template <class From, class To>
concept PassesAs = std::same_as<From, To> ||
                   (std::convertible_to<From, To> && !Narrows<From, To> && !detail::Dangles<From, To>);

/// What a user's function gives for these arguments, as a value.
template <class F, class... Args>
using ResultOf = std::decay_t<std::invoke_result_t<F&, Args...>>;

}  // namespace detail

}  // namespace penstock
