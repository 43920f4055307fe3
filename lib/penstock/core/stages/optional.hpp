#pragma once

#include <concepts>
#include <optional>

namespace penstock::detail {

/// What a function returns that may have no element to give.
template <class T>
concept OptionalElement = std::same_as<T, std::optional<typename T::value_type>>;

/// Empties an optional as the scope ends, so that its value can be used where it is.
template <class T>
struct ResetOnExit {
  std::optional<T>& held;

  ~ResetOnExit() { held.reset(); }
};

}  // namespace penstock::detail
