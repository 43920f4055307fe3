#pragma once

#include <concepts>
#include <optional>

namespace penstock::detail {

/// What a function returns that may have no element to give.
template <class T>
concept OptionalElement = std::same_as<T, std::optional<typename T::value_type>>;

}  // namespace penstock::detail
