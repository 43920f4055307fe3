#pragma once

// Between values and CAF's messages.

#include <penstock/core/elements.hpp>
#include <penstock/core/protocol/views.hpp>
#include <penstock/interop/actor_error.hpp>
#include <penstock/runtime/detail/caf_message.hpp>

#include <concepts>
#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace penstock::detail {

template <class T>
concept Sendable = std::same_as<T, caf::message> ||
                   (Copyable<T> && caf_compat::KnownType<T> && !HoldsView<caf_compat::Stored<T>>);

/// A view would outlive the message that it was taken from.
template <class T>
concept Receivable = Sendable<T> && !HoldsView<T> && !std::is_pointer_v<T>;

/// Stands in for the code that would send or receive a `T`, so that the compiler says nothing more.
template <class T>
[[noreturn]] void cannot_send() {
  constexpr bool fit_for_a_message = Receivable<T>;  // a concept would add its own lines to the error
  static_assert(
      fit_for_a_message,
      "CAF cannot send this type: it must be copyable, be no view, and have an inspect function (in "
      "CAF 1.x, a type ID); see docs/interop.md");
  std::terminate();
}

/// Such as `the reply (42) has the wrong type`.
ActorError wrong_type(const char* what, const caf::message& content);

/// A message of `element`, or `element` itself: CAF 1.x would wrap a message in another.
template <class T>
caf::message pack([[maybe_unused]] T element) {
  if constexpr (!Sendable<T>) {
    cannot_send<T>();
  } else if constexpr (std::same_as<T, caf::message>) {
    return element;
  } else {
    return caf::make_message(std::move(element));
  }
}

template <class T>
void require_receivable() {
  if constexpr (!Receivable<T>) cannot_send<T>();
}

/// Takes the values out of `content`, if it holds just these. A lone `caf::message` takes any.
template <class... Ts>
std::optional<std::tuple<Ts...>> take_values([[maybe_unused]] caf::message& content) {
  if constexpr (!(Receivable<Ts> && ...)) {
    (require_receivable<Ts>(), ...);
    return {};
  } else if constexpr (std::same_as<std::tuple<Ts...>, std::tuple<caf::message>>) {
    return std::tuple<Ts...>{std::move(content)};
  } else {
    return [&]<std::size_t... I>(std::index_sequence<I...>) -> std::optional<std::tuple<Ts...>> {
      if (content.size() != sizeof...(Ts) || !(caf_compat::holds_at<Ts>(content, I) && ...)) return {};
      return std::tuple<Ts...>{caf_compat::take_at<Ts>(content, I)...};
    }(std::index_sequence_for<Ts...>{});
  }
}

/// The one `T` in `content`, or `content` itself. Throws if it holds anything else.
template <class T>
T unpack(const char* what, caf::message content) {
  auto values = take_values<T>(content);
  if (!values) throw wrong_type(what, content);
  return std::get<0>(std::move(*values));
}

}  // namespace penstock::detail
