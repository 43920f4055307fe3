#pragma once

// How each kind of type is written and read, and what its shape is called. Every value takes at least a
// byte, so that a count can be checked against the bytes that are left.

#include <penstock/core/bytes.hpp>
#include <penstock/core/codec/custom.hpp>
#include <penstock/core/codec/encoding.hpp>
#include <penstock/core/codec/field_names.hpp>
#include <penstock/core/codec/shape.hpp>
#include <penstock/core/support/contains.hpp>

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

namespace penstock::detail::forms {

template <class T>
concept Custom = requires(const T& value, std::string_view bytes) {
  { penstock::Codec<T>::name() } -> std::convertible_to<std::string>;
  { penstock::Codec<T>::encode(value) } -> std::convertible_to<std::string_view>;
  { penstock::Codec<T>::decode(bytes) } -> std::same_as<T>;
};
/// A `long double` is none, even on a machine where it has 8 bytes.
template <class T>
concept Number = (std::is_arithmetic_v<T> || std::is_enum_v<T>)&&sizeof(T) <= 8 &&
                 !std::same_as<std::remove_cv_t<T>, long double>;
template <class T>
concept Text = std::same_as<T, std::string> || std::same_as<T, Bytes>;
/// It compares or hashes with an object, such as a `std::function`, that a new container would lack.
template <class T>
concept OrdersByState =
    (requires { typename T::key_compare; } && !std::is_empty_v<typename T::key_compare>) ||
    (requires { typename T::hasher; } && !std::is_empty_v<typename T::hasher>) ||
    (requires { typename T::key_equal; } && !std::is_empty_v<typename T::key_equal>);
template <class T>
concept Collection =
    std::ranges::sized_range<const T> && std::default_initializable<T> && !OrdersByState<T> &&
    requires(T& all, typename T::value_type&& one) { all.insert(all.end(), std::move(one)); };
template <class T>
concept Array = std::same_as<T, std::array<typename T::value_type, std::tuple_size<T>::value>>;
template <class T>
concept Variant = is_a<T, std::variant> && std::variant_size<T>::value <= 256;  // its tag is a byte
template <class T>
concept Empty =
    (Struct<T> && std::is_empty_v<T> && std::default_initializable<T>) || std::same_as<T, std::tuple<>>;

/// Numbers that lie in memory as they do in bytes, and of which every pattern of bits is one.
template <class T, class Item = typename T::value_type>
concept Packed = std::ranges::contiguous_range<T> && std::is_arithmetic_v<Item> && Number<Item> &&
                 !std::same_as<Item, bool> && !std::is_const_v<Item> && !Custom<Item>;

/// The base of a form, with the types that its values are made of.
template <class... Parts>
struct MadeOf {};

template <class T>
auto choose_form();

/// The form of `T`, with `shape()`, `write(out, value)` and `read(in)`. It is `void` if there is none.
template <class T>
struct Chosen {
  using Form = std::remove_pointer_t<decltype(choose_form<T>())>;
};
template <class T>
using Form = typename Chosen<std::remove_const_t<T>>::Form;

template <class T>
struct CustomForm : MadeOf<> {
  static std::string shape() { return custom_shape(std::string{penstock::Codec<T>::name()}); }
  static void write(std::string& out, const T& value) { put_text(out, penstock::Codec<T>::encode(value)); }
  static T read(Reader& in) { return penstock::Codec<T>::decode(in.text()); }
};

template <class T>
struct NumberForm : MadeOf<> {
  static std::string shape() {
    if constexpr (std::is_enum_v<T>) {
      return "enum<" + Form<std::underlying_type_t<T>>::shape() + '>';
    } else if constexpr (std::same_as<T, bool> || std::same_as<T, char>) {
      return std::same_as<T, bool> ? "bool" : "char";
    } else {
      return number_shape(std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u', sizeof(T));
    }
  }
  static void write(std::string& out, T value) { put(out, value); }
  static T read(Reader& in) {
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(Form<std::underlying_type_t<T>>::read(in));
    } else if constexpr (std::same_as<T, bool>) {
      return in.choice(2) == 1;
    } else {
      return in.get<T>();
    }
  }
};

template <class T>
struct TextForm : MadeOf<> {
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
    for (const auto& item : items) Form<Item>::write(out, item);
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
    for (Item& item : items) item = Form<Item>::read(in);
  }
}

template <class T>
struct CollectionForm : MadeOf<typename T::value_type> {
  using Item = typename T::value_type;
  static std::string shape() {
    const char* const kind = requires { typename T::mapped_type; } ? "map<"
                             : requires { typename T::key_type; }  ? "set<"
                                                                   : "list<";
    return kind + Form<Item>::shape() + '>';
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
      for (std::size_t i = 0; i < count; ++i) read_one_more(in, items);
    }
    return items;
  }

  static void read_one_more(Reader& in, T& items) {
    if constexpr (requires { items.push_back(Form<Item>::read(in)); }) {
      items.push_back(Form<Item>::read(in));  // `insert` would need items that can be assigned
    } else {
      items.insert(items.end(), Form<Item>::read(in));
    }
  }
};

template <class T>
struct ArrayForm : MadeOf<typename T::value_type> {
  using Item = typename T::value_type;
  static std::string shape() {
    return "array<" + Form<Item>::shape() + ", " + std::to_string(std::tuple_size_v<T>) + '>';
  }
  static void write(std::string& out, const T& items) {
    if (items.empty()) put(out, '\0');
    write_items(out, items);
  }
  static T read(Reader& in) {
    if constexpr (std::tuple_size_v<T> == 0) in.choice(1);
    if constexpr (std::default_initializable<Item> && std::is_move_assignable_v<Item>) {
      T items;
      read_items(in, items);
      return items;
    } else {
      return read_each(in, std::make_index_sequence<std::tuple_size_v<T>>{});
    }
  }

  template <std::size_t... I>
  static T read_each([[maybe_unused]] Reader& in, std::index_sequence<I...> /*items*/) {
    return T{{Form<Repeated<Item, I>>::read(in)...}};
  }
};

template <class T>
struct EmptyForm : MadeOf<> {
  static std::string shape() { return "{}"; }
  static void write(std::string& out, const T& /*value*/) { put(out, '\0'); }
  static T read(Reader& in) {
    in.choice(1);
    return T{};
  }
};

struct FieldWriter {
  template <class... Fields>
  void operator()(const Fields&... fields) const {
    (Form<Fields>::write(*out, fields), ...);
  }
  std::string* out;
};

template <class T>
struct TupleForm;
template <template <class...> class Tuple, class... Fields>
struct TupleForm<Tuple<Fields...>> : MadeOf<Fields...> {
  using T = Tuple<Fields...>;
  static std::string shape() { return '{' + joined_shapes({Form<Fields>::shape...}) + '}'; }
  static void write(std::string& out, const T& value) { std::apply(FieldWriter{&out}, value); }
  static T read(Reader& in) { return T{Form<Fields>::read(in)...}; }  // braces evaluate in order
};

template <class T, class Addresses = decltype(field_addresses<T>())>
struct StructForm;
template <class T, std::size_t... I, class... Fields>
struct StructForm<T, FieldAddresses<std::index_sequence<I...>, Fields...>> : MadeOf<Fields...> {
  static std::string shape() {
    return struct_shape({{field_spelling<T, I, Fields>, Form<Fields>::shape}...});
  }
  static void write(std::string& out, const T& value) { with_fields(value, FieldWriter{&out}); }
  static T read(Reader& in) { return T{Form<Fields>::read(in)...}; }
};

template <class T>
struct OptionalForm : MadeOf<typename T::value_type> {
  static std::string shape() { return "optional<" + Form<typename T::value_type>::shape() + '>'; }
  static void write(std::string& out, const T& value) {
    put(out, value.has_value());
    if (value) Form<typename T::value_type>::write(out, *value);
  }
  static T read(Reader& in) {
    return in.choice(2) == 1 ? T{std::in_place, Form<typename T::value_type>::read(in)} : T{};
  }
};

template <class T>
struct VariantForm;
template <class... Ts>
struct VariantForm<std::variant<Ts...>> : MadeOf<Ts...> {
  using T = std::variant<Ts...>;
  static std::string shape() { return "variant<" + joined_shapes({Form<Ts>::shape...}) + '>'; }
  static void write(std::string& out, const T& value) {
    put(out, static_cast<std::uint8_t>(value.index()));
    std::visit(FieldWriter{&out}, value);
  }
  static T read(Reader& in) { return read_from<0>(in, in.choice(sizeof...(Ts))); }

  template <std::size_t I>
  static T read_from(Reader& in, [[maybe_unused]] std::size_t index) {
    if constexpr (I + 1 < sizeof...(Ts)) {
      if (index != I) return read_from<I + 1>(in, index);
    }
    return T{std::in_place_index<I>, Form<std::variant_alternative_t<I, T>>::read(in)};
  }
};

template <class T>
struct DurationForm : MadeOf<typename T::rep> {
  static std::string shape() {
    return "duration<" + Form<typename T::rep>::shape() + ", " + std::to_string(T::period::num) + '/' +
           std::to_string(T::period::den) + '>';
  }
  static void write(std::string& out, T value) { Form<typename T::rep>::write(out, value.count()); }
  static T read(Reader& in) { return T{Form<typename T::rep>::read(in)}; }
};

template <class T>
struct TimeForm : MadeOf<typename T::duration> {
  static std::string shape() {
    const char* const kind = std::same_as<typename T::clock, std::chrono::system_clock> ? "date<" : "time<";
    return kind + Form<typename T::duration>::shape() + '>';
  }
  static void write(std::string& out, T value) {
    Form<typename T::duration>::write(out, value.time_since_epoch());
  }
  static T read(Reader& in) { return T{Form<typename T::duration>::read(in)}; }
};

template <class T>
auto choose_form() {
  if constexpr (Custom<T>) {
    return static_cast<CustomForm<T>*>(nullptr);
  } else if constexpr (Number<T>) {
    return static_cast<NumberForm<T>*>(nullptr);
  } else if constexpr (Text<T>) {
    return static_cast<TextForm<T>*>(nullptr);
  } else if constexpr (Collection<T>) {
    return static_cast<CollectionForm<T>*>(nullptr);
  } else if constexpr (Array<T>) {
    return static_cast<ArrayForm<T>*>(nullptr);
  } else if constexpr (Empty<T>) {
    return static_cast<EmptyForm<T>*>(nullptr);
  } else if constexpr (is_a<T, std::tuple> || is_a<T, std::pair>) {
    return static_cast<TupleForm<T>*>(nullptr);
  } else if constexpr (is_a<T, std::optional>) {
    return static_cast<OptionalForm<T>*>(nullptr);
  } else if constexpr (Variant<T>) {
    return static_cast<VariantForm<T>*>(nullptr);
  } else if constexpr (is_a<T, std::chrono::duration>) {
    return static_cast<DurationForm<T>*>(nullptr);
  } else if constexpr (is_a<T, std::chrono::time_point>) {
    return static_cast<TimeForm<T>*>(nullptr);
  } else if constexpr (NamedStruct<T>) {
    return static_cast<StructForm<T>*>(nullptr);
  }
}

}  // namespace penstock::detail::forms
