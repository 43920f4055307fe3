#pragma once

#include <penstock/hot/detail/key_table.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

namespace penstock::detail {

/// A hash table that only grows, until it is read out and cleared. It takes less than half the memory of a
/// `KeyTable`, so that more keys stay in the cache.
template <class Key, class Value>
class PaneTable {
 public:
  struct Entry {
    Key key;
    Value value;
  };

  /// In the order in which they were added.
  std::vector<Entry>& entries() { return entries_; }

  /// Null if the key is absent.
  PENSTOCK_INLINE Value* find(const Key& key) {
    if constexpr (std::same_as<Key, std::monostate>) return entries_.empty() ? nullptr : &entries_[0].value;
    const std::uint32_t hash = spread_hash(key);
    for (std::uint32_t at = hash & mask_; index_[at] != 0; at = (at + 1) & mask_) {
      if (((index_[at] ^ hash) & ~mask_) != 0) continue;
      Entry& entry = entries_[(index_[at] & mask_) - 1];
      if (likely(entry.key == key)) return &entry.value;
    }
    return nullptr;
  }

  /// The key must be absent.
  void add(Key key, Value value) {
    if (entries_.size() * 2 >= index_.size()) grow_index();
    entries_.push_back({std::move(key), std::move(value)});
    enter(entries_.size() - 1);
  }

  /// It keeps its memory, unless that is far more than it has needed.
  void clear() {
    if (index_.size() > 16 * entries_.size() + 64) return void(*this = {});
    entries_.clear();
    std::ranges::fill(index_, 0);
  }

 private:
  void enter(std::size_t position) {
    const std::uint32_t hash = spread_hash(entries_[position].key);
    std::uint32_t at = hash & mask_;
    while (index_[at] != 0) at = (at + 1) & mask_;
    index_[at] = (hash & ~mask_) | static_cast<std::uint32_t>(position + 1);
  }

  void grow_index() {
    require_room_for_key(entries_.size());
    index_.assign(index_.size() * 2, 0);
    mask_ = static_cast<std::uint32_t>(index_.size() - 1);
    for (std::size_t position = 0; position < entries_.size(); ++position) enter(position);
  }

  std::vector<Entry> entries_;
  // At most half full. The bits of the mask hold an entry's position from 1, and the rest its hash.
  std::vector<std::uint32_t> index_ = std::vector<std::uint32_t>(4);
  std::uint32_t mask_ = 3;
};

}  // namespace penstock::detail
