#pragma once

#include <penstock/core/bytes.hpp>
#include <penstock/core/elements.hpp>
#include <penstock/remote/detail/encoding.hpp>

#include <boost/pfr/core.hpp>

#include <array>
#include <chrono>
#include <concepts>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace penstock::remote {

/// Specialize this for a type that does not cross the wire by itself.
///
///     static std::string name();                 // the same on both nodes
///     static std::string encode(const T&);
///     static T decode(std::string_view bytes);   // throws if they are bad
template <class T>
struct Codec {};

namespace detail {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Args>
inline constexpr bool is_a<Template<Args...>, Template> = true;

template <class T>
concept Custom = requires(const T& value, std::string_view bytes) {
  { Codec<T>::name() } -> std::convertible_to<std::string>;
  { Codec<T>::encode(value) } -> std::convertible_to<std::string_view>;
  { Codec<T>::decode(bytes) } -> std::same_as<T>;
};
template <class T>
concept Number = (std::is_arithmetic_v<T> || std::is_enum_v<T>)&&sizeof(T) <= 8;
template <class T>
concept Text = std::same_as<T, std::string> || std::same_as<T, Bytes>;
template <class T>
concept Container = std::ranges::sized_range<T> &&
                    requires(T& all, typename T::value_type one) { all.insert(all.end(), std::move(one)); };
template <class T>
concept Array = std::same_as<T, std::array<typename T::value_type, std::tuple_size<T>::value>>;
template <class T>
concept Tuple = is_a<T, std::tuple> || is_a<T, std::pair>;
template <class T>
concept Aggregate = std::is_class_v<T> && std::is_aggregate_v<T>;

/// Numbers that lie in memory as they do on the wire, and of which every pattern of bits is one.
template <class T, class Item = typename T::value_type>
concept Packed = std::ranges::contiguous_range<T> && std::is_arithmetic_v<Item> && Number<Item> &&
                 !std::same_as<Item, bool> && !Custom<Item>;

/// How a type is written and read, and what its shape is called. Every value takes at least a byte,
/// so that a count can be checked against the bytes that are left.
template <class T>
struct Form;

}  // namespace detail

/// What can cross the wire: numbers, enums, durations, time points, strings, `Bytes`, standard containers,
/// `pair`, `tuple`, `optional`, `variant`, plain aggregates of these, and whatever has a `Codec`.
template <class T>
concept Portable =
    Element<T> && (detail::Custom<T> || detail::Number<T> || detail::Text<T> || detail::Container<T> ||
                   detail::Tuple<T> || detail::is_a<T, std::optional> || detail::is_a<T, std::variant> ||
                   detail::is_a<T, std::chrono::duration> || detail::is_a<T, std::chrono::time_point> ||
                   detail::Aggregate<T>);

namespace detail {

template <class T>
void write(std::string& out, const T& value) {
  Form<T>::write(out, value);
}

template <class T>
std::remove_const_t<T> read(Reader& in) {
  return Form<std::remove_const_t<T>>::read(in);
}

/// The shapes of some types, with commas between.
template <class... Ts>
std::string shape() {
  const Nesting nesting;
  return joined({Form<std::remove_const_t<Ts>>::shape()...});
}

template <class T>
struct CustomForm {
  static std::string shape() { return Codec<T>::name(); }
  static void write(std::string& out, const T& value) { put_text(out, Codec<T>::encode(value)); }
  static T read(Reader& in) { return Codec<T>::decode(in.text()); }
};

template <class T>
struct NumberForm {
  static std::string shape() {
    if constexpr (std::is_enum_v<T>) {
      return "enum<" + detail::shape<std::underlying_type_t<T>>() + '>';
    } else if constexpr (std::same_as<T, bool> || std::same_as<T, char>) {
      return std::same_as<T, bool> ? "bool" : "char";
    } else {
      return number_shape(std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u', sizeof(T));
    }
  }
  static void write(std::string& out, T value) { put(out, value); }
  static T read(Reader& in) {
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(detail::read<std::underlying_type_t<T>>(in));
    } else if constexpr (std::same_as<T, bool>) {
      return in.choice(2) == 1;
    } else {
      return in.get<T>();
    }
  }
};

template <class T>
struct TextForm {
  static std::string shape() { return "bytes"; }
  static void write(std::string& out, const T& value) { put_text(out, value); }
  static T read(Reader& in) {
    if constexpr (std::same_as<T, Bytes>) {
      return in.bytes();
    } else {
      return T{in.text()};
    }
  }
};

template <class T>
void write_items(std::string& out, const T& items) {
  using Item = typename T::value_type;
  if constexpr (Packed<T>) {
    put_bytes(out, {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)});
  } else {
    for (const auto& item : items) detail::write<Item>(out, item);
  }
}

/// Replaces each of the items.
template <class T>
void read_items(Reader& in, T& items) {
  using Item = typename T::value_type;
  if constexpr (Packed<T>) {
    const std::string_view bytes = in.take(items.size() * sizeof(Item));
    bytes.copy(reinterpret_cast<char*>(items.data()), bytes.size());
  } else {
    for (Item& item : items) item = detail::read<Item>(in);
  }
}

template <class T>
struct ContainerForm {
  using Item = typename T::value_type;
  static std::string shape() {
    const char* const kind = requires { typename T::mapped_type; } ? "map<"
                             : requires { typename T::key_type; }  ? "set<"
                                                                   : "list<";
    return kind + detail::shape<Item>() + '>';
  }
  static void write(std::string& out, const T& items) {
    put_size(out, std::ranges::size(items));
    write_items(out, items);
  }
  static T read(Reader& in) {
    const std::size_t count = in.count(sizeof(Item));
    T items;
    if constexpr (Packed<T> && requires { items.resize(count); }) {
      items.resize(count);
      read_items(in, items);
    } else {
      if constexpr (requires { items.reserve(count); }) items.reserve(count);
      for (std::size_t i = 0; i < count; ++i) items.insert(items.end(), detail::read<Item>(in));
    }
    return items;
  }
};

template <class T>
struct ArrayForm {
  using Item = typename T::value_type;
  static std::string shape() {
    return "array<" + detail::shape<Item>() + ", " + std::to_string(std::tuple_size_v<T>) + '>';
  }
  static void write(std::string& out, const T& items) {
    if (items.empty()) put(out, '\0');
    write_items(out, items);
  }
  static T read(Reader& in) {
    T items{};
    if (items.empty()) in.choice(1);
    read_items(in, items);
    return items;
  }
};

template <class T>
auto fields_of(const T& value) {
  if constexpr (Tuple<T>) {
    return std::apply([](const auto&... fields) { return std::tie(fields...); }, value);
  } else {
    return boost::pfr::structure_tie(value);
  }
}

template <class T, class Fields = decltype(fields_of(std::declval<const T&>()))>
struct RecordForm;
template <class T, class... Fields>
struct RecordForm<T, std::tuple<const Fields&...>> {
  static std::string shape() { return '{' + detail::shape<Fields...>() + '}'; }
  static void write(std::string& out, const T& value) {
    if constexpr (sizeof...(Fields) == 0) put(out, '\0');
    std::apply([&](const Fields&... fields) { (detail::write(out, fields), ...); }, fields_of(value));
  }
  static T read(Reader& in) {
    if constexpr (sizeof...(Fields) == 0) in.choice(1);
    return T{detail::read<Fields>(in)...};  // braces evaluate in order
  }
};

template <class T>
struct OptionalForm {
  static std::string shape() { return "optional<" + detail::shape<typename T::value_type>() + '>'; }
  static void write(std::string& out, const T& value) {
    put(out, value.has_value());
    if (value) detail::write(out, *value);
  }
  static T read(Reader& in) {
    return in.choice(2) == 1 ? T{std::in_place, detail::read<typename T::value_type>(in)} : T{};
  }
};

template <class T>
struct VariantForm;
template <class... Ts>
struct VariantForm<std::variant<Ts...>> {
  using T = std::variant<Ts...>;
  static_assert(sizeof...(Ts) <= 256, "a variant on the wire has at most 256 alternatives");
  static std::string shape() { return "variant<" + detail::shape<Ts...>() + '>'; }
  static void write(std::string& out, const T& value) {
    put(out, static_cast<std::uint8_t>(value.index()));
    std::visit([&](const auto& held) { detail::write(out, held); }, value);
  }
  static T read(Reader& in) { return read_from<0>(in, in.choice(sizeof...(Ts))); }

  template <std::size_t I>
  static T read_from(Reader& in, [[maybe_unused]] std::size_t index) {
    if constexpr (I + 1 < sizeof...(Ts)) {
      if (index != I) return read_from<I + 1>(in, index);
    }
    return T{std::in_place_index<I>, detail::read<std::variant_alternative_t<I, T>>(in)};
  }
};

template <class T>
struct DurationForm {
  static std::string shape() {
    return "duration<" + detail::shape<typename T::rep>() + ", " + std::to_string(T::period::num) + '/' +
           std::to_string(T::period::den) + '>';
  }
  static void write(std::string& out, T value) { detail::write(out, value.count()); }
  static T read(Reader& in) { return T{detail::read<typename T::rep>(in)}; }
};

template <class T>
struct TimeForm {
  static std::string shape() {
    const char* const kind = std::same_as<typename T::clock, std::chrono::system_clock> ? "date<" : "time<";
    return kind + detail::shape<typename T::duration>() + '>';
  }
  static void write(std::string& out, T value) { detail::write(out, value.time_since_epoch()); }
  static T read(Reader& in) { return T{detail::read<typename T::duration>(in)}; }
};

/// Stands in after a misuse has been reported, so that no further errors follow from it.
template <class T>
struct RejectedForm {
  static std::string shape();
  static void write(std::string& out, const T& value);
  static T read(Reader& in);
};

template <class T>
auto choose_form() {
  if constexpr (!Portable<T>) {
    static_assert(Portable<T>, "this type cannot cross the wire by itself; specialize remote::Codec for it");
    return RejectedForm<T>{};
  } else if constexpr (Custom<T>) {
    return CustomForm<T>{};
  } else if constexpr (Number<T>) {
    return NumberForm<T>{};
  } else if constexpr (Text<T>) {
    return TextForm<T>{};
  } else if constexpr (Container<T>) {
    return ContainerForm<T>{};
  } else if constexpr (Array<T>) {
    return ArrayForm<T>{};
  } else if constexpr (is_a<T, std::optional>) {
    return OptionalForm<T>{};
  } else if constexpr (is_a<T, std::variant>) {
    return VariantForm<T>{};
  } else if constexpr (is_a<T, std::chrono::duration>) {
    return DurationForm<T>{};
  } else if constexpr (is_a<T, std::chrono::time_point>) {
    return TimeForm<T>{};
  } else {
    return RecordForm<T>{};
  }
}

template <class T>
struct Form : decltype(choose_form<T>()) {};

/// The bytes of some values, one after the other.
template <class... Ts>
std::string encode(const Ts&... values) {
  std::string out;
  (detail::write(out, values), ...);
  return out;
}

}  // namespace detail
}  // namespace penstock::remote
