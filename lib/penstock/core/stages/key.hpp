#pragma once

// The keys that stages keep. One outlives its element, so text that it only views is copied.

#include <penstock/core/blueprint/needs.hpp>
#include <penstock/core/elements.hpp>

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace penstock::detail {

template <class T>
struct Owning : std::type_identity<T> {};
template <class T>
using Owned = typename Owning<std::decay_t<T>>::type;

template <class Char>
struct Owning<std::basic_string_view<Char>> : std::type_identity<std::basic_string<Char>> {};
template <class T>
struct Owning<std::optional<T>> : std::type_identity<std::optional<Owned<T>>> {};
template <class A, class B>
struct Owning<std::pair<A, B>> : std::type_identity<std::pair<Owned<A>, Owned<B>>> {};
template <class... Ts>
struct Owning<std::tuple<Ts...>> : std::type_identity<std::tuple<Owned<Ts>...>> {};

/// What a stage keeps of the key that `F` gives for an `In`.
template <class F, class In>
using KeyFor = Owned<ResultOf<F, const In&>>;

/// The key of `element`, as a `KeyFor` or a reference to one.
template <class F, class In>
decltype(auto) key_for(F& f, const In& element) {
  static_assert(!std::ranges::borrowed_range<KeyFor<F, In>>,
                "a key outlives its element, so it cannot be a view; return a container");
  if constexpr (std::same_as<KeyFor<F, In>, ResultOf<F, const In&>>) {
    return std::invoke(f, element);
  } else {
    return static_cast<KeyFor<F, In>>(std::invoke(f, element));
  }
}

template <class T>
concept HasStdHash = std::default_initializable<std::hash<T>>;

template <class T>
inline constexpr bool has_hashable_parts = false;
template <class... Ts>
inline constexpr bool has_hashable_parts<std::tuple<Ts...>> =
    ((HasStdHash<Ts> || has_hashable_parts<Ts>)&&...);
template <class A, class B>
inline constexpr bool has_hashable_parts<std::pair<A, B>> = has_hashable_parts<std::tuple<A, B>>;

/// It has `==` and a `std::hash`, or is a pair or a tuple of such.
template <class Key>
concept Hashable = std::equality_comparable<Key> && (HasStdHash<Key> || has_hashable_parts<Key>);

struct HashOfParts;

template <class Key>
using KeyHash = std::conditional_t<HasStdHash<Key>, std::hash<Key>, HashOfParts>;

struct HashOfParts {
  template <class Key>
  std::size_t operator()(const Key& key) const {
    constexpr auto golden = static_cast<std::size_t>(0x9E3779B97F4A7C15);
    std::size_t hash = 0;
    const auto mix = [&]<class Part>(const Part& part) {
      hash = std::rotl((hash ^ KeyHash<Part>{}(part)) * golden, 23);
    };
    std::apply([&](const auto&... parts) { (mix(parts), ...); }, key);
    return hash;
  }
};

/// Which of `shards` a key belongs to. It is unrelated to the bits that a hash table goes by.
template <Hashable Key>
std::size_t shard_of(const Key& key, std::size_t shards) {
  std::uint64_t mixed = std::uint64_t{KeyHash<Key>{}(key)} * 0xD6E8FEB86659FD93;
  mixed = (mixed ^ (mixed >> 32U)) * 0xD6E8FEB86659FD93;
  return static_cast<std::size_t>((mixed >> 32U) * shards >> 32U);
}

}  // namespace penstock::detail

#define PENSTOCK_NEED_KEY(op, F, In)                                         \
  PENSTOCK_NEED_FUNCTION(op, "the key function", "(element)", F, const In&)  \
  PENSTOCK_NEED(op ": the key function must return a key, but returns void", \
                !std::is_void_v<::penstock::detail::ResultOf<F, const In&>>)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define PENSTOCK_NEED_HASHED_KEY(op, F, In)                                                                \
  PENSTOCK_NEED_KEY(op, F, In)                                                                             \
  PENSTOCK_NEED(op                                                                                         \
                ": the key needs an operator== and a std::hash, or must be a pair or tuple of such types", \
                ::penstock::detail::Hashable<::penstock::detail::KeyFor<F, In>>)
// NOLINTEND(bugprone-macro-parentheses)
