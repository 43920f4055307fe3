#pragma once

#include <utility>

namespace penstock::detail {

/// The base of what an `IntrusiveList<T>` holds.
template <class T>
struct Listed {
  T* older = nullptr;
  T* newer = nullptr;
};

/// Things in the order of their coming, any of which may leave. It neither allocates nor owns.
template <class T>
class IntrusiveList {
 public:
  [[nodiscard]] bool empty() const { return oldest_ == nullptr; }
  [[nodiscard]] bool has_one() const { return !empty() && oldest_ == newest_; }
  /// Null if it is empty, as is `newest`.
  [[nodiscard]] T* oldest() const { return oldest_; }
  [[nodiscard]] T* newest() const { return newest_; }

  void add(T& item) {
    item.newer = nullptr;
    item.older = std::exchange(newest_, &item);
    (item.older != nullptr ? item.older->newer : oldest_) = &item;
  }
  void remove(T& item) {
    (item.older != nullptr ? item.older->newer : oldest_) = item.newer;
    (item.newer != nullptr ? item.newer->older : newest_) = item.older;
  }
  /// Newest first.
  void for_each(auto f) const {
    for (T* item = newest_; item != nullptr; item = item->older) f(*item);
  }

 private:
  T* oldest_ = nullptr;
  T* newest_ = nullptr;
};

}  // namespace penstock::detail
