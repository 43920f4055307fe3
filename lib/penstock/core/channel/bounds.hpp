#pragma once

#include <penstock/core/channel/scale.hpp>
#include <penstock/core/count.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>

namespace penstock::detail {

/// How much a buffer holds.
struct Bounds {
  /// What the user has `asked` for, whatever it weighs. By default `usual` elements of `size` bytes each, or
  /// fewer once they take up `buffer_bytes`.
  static Bounds of(const std::optional<Count>& asked, std::size_t usual, std::size_t size) {
    if (asked) return {asked->value, false};
    return {std::clamp<std::size_t>(buffer_bytes / size, 2, usual), true};
  }

  std::size_t elements;
  bool in_bytes = false;
};

}  // namespace penstock::detail
