#pragma once

#include <bit>
#include <cstddef>
#include <memory>
#include <utility>

namespace penstock {

/// A first-in, first-out queue for stages. It allocates nothing while unused, and grows as needed:
/// the stage that owns it keeps it bounded.
template <class T>
class Fifo {
 public:
  Fifo() = default;
  Fifo(const Fifo& other) : Fifo() {
    for (std::size_t i = 0; i < other.size(); ++i) push(T(other[i]));
  }
  Fifo(Fifo&& other) noexcept { swap(other); }
  Fifo& operator=(const Fifo& from) { return *this = Fifo(from); }
  Fifo& operator=(Fifo&& from) noexcept {
    Fifo other(std::move(from));
    swap(other);
    return *this;
  }
  ~Fifo() {
    clear();
    if (slots_ != nullptr) std::allocator<T>{}.deallocate(slots_, capacity_);
  }

  [[nodiscard]] bool empty() const { return head_ == tail_; }
  [[nodiscard]] std::size_t size() const { return tail_ - head_; }
  T& operator[](std::size_t i) { return *slot(head_ + i); }
  const T& operator[](std::size_t i) const { return *slot(head_ + i); }
  T& front() { return *slot(head_); }
  T& back() { return *slot(tail_ - 1); }

  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  void reserve(std::size_t count) {
    if (count <= capacity_) return;
    Fifo larger;
    const std::size_t capacity = std::bit_ceil(count < 2 ? 2 : count);
    larger.slots_ = std::allocator<T>{}.allocate(capacity);
    larger.capacity_ = capacity;
    for (; larger.tail_ < size(); ++larger.tail_) {
      std::construct_at(larger.slot(larger.tail_), std::move((*this)[larger.tail_]));
    }
    swap(larger);
  }

  void push(const T& value) { emplace(value); }
  void push(T&& value) { emplace(std::move(value)); }
  template <class... Args>
  void emplace(Args&&... args) {
    if (size() == capacity_) [[unlikely]] {
      return grow_and_push(T(std::forward<Args>(args)...));  // made first: `args` may refer to an element
    }
    std::construct_at(slot(tail_), std::forward<Args>(args)...);
    ++tail_;
  }
  /// Removes and returns the oldest element.
  T pop() {
    T value = std::move(front());
    drop_front();
    return value;
  }
  void drop_front() { std::destroy_at(slot(head_++)); }
  void drop_back() { std::destroy_at(slot(--tail_)); }
  void clear() {
    while (!empty()) drop_back();
  }

 private:
  [[nodiscard]] T* slot(std::size_t index) const { return slots_ + (index & (capacity_ - 1)); }

  void swap(Fifo& other) noexcept {
    std::swap(slots_, other.slots_);
    std::swap(capacity_, other.capacity_);
    std::swap(head_, other.head_);
    std::swap(tail_, other.tail_);
  }

  [[gnu::noinline]] void grow_and_push(T&& value) {
    reserve(size() + 1);
    std::construct_at(slot(tail_), std::move(value));
    ++tail_;
  }

  T* slots_ = nullptr;
  std::size_t capacity_ = 0;  // a power of two
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
};

}  // namespace penstock
