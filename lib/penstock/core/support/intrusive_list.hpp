#pragma once

#include <utility>

namespace penstock::detail {

/// The base of what an `IntrusiveList<T, Tag>` holds. With a base for each tag, a thing can be in several.
template <class T, class Tag = void>
struct Listed {
  T* older = nullptr;
  T* newer = nullptr;
};

/// Things in the order of their coming, any of which may leave. It neither allocates nor owns.
template <class T, class Tag = void>
class IntrusiveList {
 public:
  IntrusiveList() = default;
  IntrusiveList(IntrusiveList&& other) noexcept { take_all(other); }

  [[nodiscard]] bool empty() const { return oldest_ == nullptr; }
  [[nodiscard]] bool has_one() const { return !empty() && oldest_ == newest_; }
  /// For an item that is in no other list of this tag.
  [[nodiscard]] bool has(T& item) const { return links(item).older != nullptr || oldest_ == &item; }
  /// Null if it is empty, as is `newest`.
  [[nodiscard]] T* oldest() const { return oldest_; }
  [[nodiscard]] T* newest() const { return newest_; }
  [[nodiscard]] static T* after(T& item) { return links(item).newer; }

  void add(T& item) {
    T* const before = std::exchange(newest_, &item);
    links(item) = {before, nullptr};
    (before != nullptr ? links(*before).newer : oldest_) = &item;
  }

  void remove(T& item) {
    const auto [older, newer] = std::exchange(links(item), {});
    (older != nullptr ? links(*older).newer : oldest_) = newer;
    (newer != nullptr ? links(*newer).older : newest_) = older;
  }

  /// Removes and returns the oldest.
  T& pop() {
    T& item = *oldest_;
    remove(item);
    return item;
  }

  /// Moves those of `other` behind its own.
  void take_all(IntrusiveList& other) {
    if (other.empty()) return;
    links(*other.oldest_).older = newest_;
    (empty() ? oldest_ : links(*newest_).newer) = std::exchange(other.oldest_, nullptr);
    newest_ = std::exchange(other.newest_, nullptr);
  }

  /// Newest first.
  void for_each(auto f) const {
    for (T* item = newest_; item != nullptr; item = links(*item).older) f(*item);
  }

 private:
  static Listed<T, Tag>& links(T& item) { return item; }

  T* oldest_ = nullptr;
  T* newest_ = nullptr;
};

}  // namespace penstock::detail
