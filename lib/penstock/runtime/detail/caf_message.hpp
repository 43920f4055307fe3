#pragma once

// How CAF 0.17 and CAF 1.x keep a value in a message.

#include <caf/config.hpp>
#include <caf/mailbox_element.hpp>  // brings `make_message` in every version
#include <caf/message.hpp>

#include <cstddef>
#include <utility>

namespace penstock::detail::caf_compat {

#if CAF_MAJOR_VERSION >= 1

/// What a `T` becomes in a message, as a `const char*` becomes a string.
template <class T>
using Stored = caf::detail::strip_and_convert_t<T>;

template <class T>
concept KnownType = caf::has_type_id_v<Stored<T>>;

/// Whether `T` is one of the atoms that share a type in a message, and differ by their value.
template <class T>
concept ValuedAtom = false;

#else

template <class T>
using Stored = typename caf::unbox_message_element<caf::detail::strip_and_convert_t<T>>::type;

template <class T>
concept KnownType = caf::is_serializable_or_whitelisted<Stored<T>>::value;

template <class T>
concept ValuedAtom = caf::is_atom_constant<T>::value;

#endif

template <class T>
bool holds_at(const caf::message& content, std::size_t index) {
  if (!content.match_element<Stored<T>>(index)) return false;
  if constexpr (ValuedAtom<T>) {
    return content.get_as<Stored<T>>(index) == T::get_value();
  } else {
    return true;
  }
}

/// Legal if `holds_at`.
template <class T>
T take_at([[maybe_unused]] caf::message& content, [[maybe_unused]] std::size_t index) {
  if constexpr (ValuedAtom<T>) {
    return T{};
  } else {
    return static_cast<T>(std::move(content.get_mutable_as<Stored<T>>(index)));
  }
}

}  // namespace penstock::detail::caf_compat
