#pragma once

#include <penstock/core/stages/key.hpp>
#include <penstock/core/support/recycler.hpp>

#include <map>
#include <unordered_map>

namespace penstock::detail {

struct NoHash {
  std::size_t operator()(const auto& /*key*/) const { return 0; }
};

/// A map by the key's hash if it has one, else by its order, and else by trying each. Entries stay in place.
template <class Key, class Value, class Allocator = Recycling<std::pair<const Key, Value>>>
using KeyMap =
    std::conditional_t<!Hashable<Key> && std::totally_ordered<Key>,
                       std::map<Key, Value, std::less<>, Allocator>,
                       std::unordered_map<Key, Value, std::conditional_t<Hashable<Key>, KeyHash<Key>, NoHash>,
                                          std::equal_to<>, Allocator>>;

}  // namespace penstock::detail
