#pragma once

#include <penstock/core/errors.hpp>

#include <concepts>
#include <cstddef>
#include <utility>

namespace penstock {

/// A number of things, as an argument. Any integer converts to it, and a negative one is refused
/// rather than taken for a huge one. So is one that a `std::size_t` cannot hold.
struct Count {
  template <std::integral T>
  constexpr Count(T count) : value(static_cast<std::size_t>(count)) {
    if (std::cmp_less(count, 0)) require(false, "a count cannot be negative");
    if constexpr (sizeof(T) > sizeof(std::size_t)) {
      if (std::cmp_not_equal(count, value)) require(false, "a count must fit in this machine's size_t");
    }
  }

  std::size_t value;
};

}  // namespace penstock
