#pragma once

#include <utility>

namespace penstock::detail {

/// The base of what an `IntrusiveList<T>` holds.
template <class T>
struct Listed {
  T* previous_listed = nullptr;
  T* next_listed = nullptr;
};

/// A list, newest first, that neither allocates nor owns.
template <class T>
class IntrusiveList {
 public:
  [[nodiscard]] bool empty() const { return first_ == nullptr; }
  [[nodiscard]] T& front() const { return *first_; }

  void add(T& item) {
    item.next_listed = std::exchange(first_, &item);
    if (item.next_listed != nullptr) item.next_listed->previous_listed = &item;
  }
  void remove(T& item) {
    (item.previous_listed != nullptr ? item.previous_listed->next_listed : first_) = item.next_listed;
    if (item.next_listed != nullptr) item.next_listed->previous_listed = item.previous_listed;
  }
  void for_each(auto f) const {
    for (T* item = first_; item != nullptr; item = item->next_listed) f(*item);
  }

 private:
  T* first_ = nullptr;
};

}  // namespace penstock::detail
