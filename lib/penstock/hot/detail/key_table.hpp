#pragma once

#include <penstock/core/elements.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/stages/key.hpp>
#include <penstock/core/support/inline.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

namespace penstock::detail {

/// Names an entry of a `KeyTable` until it is removed.
using KeyId = std::uint32_t;
inline constexpr KeyId no_key = ~KeyId{0};

/// What was found of a key, and what `KeyTable::add` needs to know of it.
struct KeySearch {
  KeyId id = no_key;
  std::uint32_t hash = 0;

  [[nodiscard]] bool found() const { return id != no_key; }
};

/// The standard hash of an integer is the integer, so ids with a stride would crowd together.
template <class Key>
PENSTOCK_INLINE inline std::uint32_t spread_hash(const Key& key) {
  constexpr std::uint64_t golden = 0x9E3779B97F4A7C15;
  const std::uint64_t spread = KeyHash<Key>{}(key)*golden;
  return static_cast<std::uint32_t>((spread ^ (spread >> 32U)) * golden >> 32U);
}

inline void require_room_for_key(std::size_t keys) {
  if (keys > no_key / 4) throw BufferOverflow{"at most 1,073,741,824 keys can be open at once"};
}

/// A hash table for keys that come and go, which knows the oldest of them. It allocates only to grow,
/// and a search reads as a rule one cache line of an index, and then only the entry that it finds.
template <class Key, class Value>
class KeyTable {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] KeyId oldest() const { return oldest_; }
  /// The entry that was added next after `id`, or `no_key`.
  [[nodiscard]] KeyId newer(KeyId id) const { return nodes_[id].newer; }
  /// Whether `id`, which has named an entry, names one now. That may be another.
  [[nodiscard]] bool has(KeyId id) const { return nodes_[id].entry.has_value(); }
  [[nodiscard]] const Key& key(KeyId id) const { return nodes_[id].entry->key; }
  Value& operator[](KeyId id) { return nodes_[id].entry->value; }

  /// Calls `f(key, value)` for each entry, the oldest first.
  void for_each(auto f) const {
    for (KeyId id = oldest_; id != no_key; id = newer(id)) f(key(id), nodes_[id].entry->value);
  }

  [[nodiscard]] PENSTOCK_INLINE KeySearch find(const Key& key) const {
    if constexpr (std::same_as<Key, std::monostate>) return {oldest_, 0};
    const std::uint32_t hash = spread_hash(key);
    for (std::size_t at = home(hash); index_[at].found(); at = after(at)) {
      if (index_[at].hash == hash && nodes_[index_[at].id].entry->key == key) return {index_[at].id, hash};
    }
    return {no_key, hash};
  }

  /// Adds the key that was searched for, as the newest. It must not be in the table.
  KeyId add(KeySearch search, Key key, Value value) {
    if (size_ * 2 >= index_.size()) grow_index();
    if (unused_ == no_key) {
      nodes_.push({});
      unused_ = static_cast<KeyId>(nodes_.size() - 1);
    }
    const KeyId id = unused_;
    Node& node = nodes_[id];
    node.entry.emplace(std::move(key), std::move(value));
    node.hash = search.hash;
    unused_ = std::exchange(node.newer, no_key);
    node.older = std::exchange(newest_, id);
    (node.older != no_key ? nodes_[node.older].newer : oldest_) = id;
    enter({id, search.hash});
    ++size_;
    return id;
  }

  void remove(KeyId id) {
    Node& node = nodes_[id];
    (node.older != no_key ? nodes_[node.older].newer : oldest_) = node.newer;
    (node.newer != no_key ? nodes_[node.newer].older : newest_) = node.older;
    node.newer = std::exchange(unused_, id);
    node.entry.reset();
    --size_;

    std::size_t gap = home(node.hash);
    while (index_[gap].id != id) gap = after(gap);
    // Those that had to pass this place move up, so that no search stops short of them.
    for (std::size_t at = after(gap); index_[at].found(); at = after(at)) {
      if (((at - home(index_[at].hash)) & mask_) >= ((at - gap) & mask_))
        index_[std::exchange(gap, at)] = index_[at];
    }
    index_[gap].id = no_key;
  }

 private:
  struct Entry {
    Entry(Key&& own_key, Value&& own_value) : key(std::move(own_key)), value(std::move(own_value)) {}
    Key key;
    Value value;
  };
  struct Node {
    std::optional<Entry> entry{};
    std::uint32_t hash = 0;
    KeyId older = no_key;
    KeyId newer = no_key;  // or, with no entry, the next that is unused
  };

  [[nodiscard]] std::size_t home(std::uint32_t hash) const { return hash & mask_; }
  [[nodiscard]] std::size_t after(std::size_t at) const { return (at + 1) & mask_; }

  void enter(KeySearch entry) {
    std::size_t at = home(entry.hash);
    while (index_[at].found()) at = after(at);
    index_[at] = entry;
  }

  [[gnu::noinline]] void grow_index() {
    require_room_for_key(size_);
    const std::vector<KeySearch> old = std::exchange(index_, std::vector<KeySearch>(index_.size() * 2));
    mask_ = index_.size() - 1;
    for (const KeySearch entry : old) {
      if (entry.found()) enter(entry);
    }
  }

  std::vector<KeySearch> index_ = std::vector<KeySearch>(8);  // at most half full
  std::size_t mask_ = 7;
  Fifo<Node> nodes_;
  std::size_t size_ = 0;
  KeyId oldest_ = no_key;
  KeyId newest_ = no_key;
  KeyId unused_ = no_key;
};

}  // namespace penstock::detail
