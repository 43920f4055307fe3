#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace penstock {

/// The materialized value of a part that has none.
struct NotUsed {
  friend bool operator==(NotUsed, NotUsed) = default;
};

/// The materialized values that `|` has kept, from left to right. A type of its own, so that `|`
/// never unpacks a tuple of the user's.
template <class... Ts>
struct Values : std::tuple<Ts...> {
  explicit Values(std::tuple<Ts...> values) : std::tuple<Ts...>(std::move(values)) {}
};

namespace detail {

template <class T>
std::tuple<T> as_tuple(T value) {
  return std::tuple<T>{std::move(value)};
}
template <class... Ts>
std::tuple<Ts...> as_tuple(Values<Ts...> values) {
  return static_cast<std::tuple<Ts...>&&>(values);
}

struct KeepLeft {
  auto operator()(auto left, const auto& /*right*/) const { return left; }
};
struct KeepRight {
  auto operator()(const auto& /*left*/, auto right) const { return right; }
};
struct KeepBoth {
  auto operator()(auto left, auto right) const { return std::pair{std::move(left), std::move(right)}; }
};
struct KeepNone {
  NotUsed operator()(const auto&... /*values*/) const { return {}; }
};
struct KeepUsed {
  template <class Left, class Right>
  auto operator()([[maybe_unused]] Left left, [[maybe_unused]] Right right) const {
    if constexpr (std::is_same_v<Left, NotUsed>) {
      return right;
    } else if constexpr (std::is_same_v<Right, NotUsed>) {
      return left;
    } else {
      return Values{std::tuple_cat(as_tuple(std::move(left)), as_tuple(std::move(right)))};
    }
  }
};

}  // namespace detail

/// Which materialized values `via` and `to` keep. Any function of the two will do as well.
namespace keep {
inline constexpr detail::KeepLeft left;
inline constexpr detail::KeepRight right;
inline constexpr detail::KeepBoth both;  ///< as a `std::pair`
inline constexpr detail::KeepNone none;
}  // namespace keep

}  // namespace penstock

template <class... Ts>
struct std::tuple_size<penstock::Values<Ts...>> : std::tuple_size<std::tuple<Ts...>> {};
template <std::size_t I, class... Ts>
struct std::tuple_element<I, penstock::Values<Ts...>> : std::tuple_element<I, std::tuple<Ts...>> {};
