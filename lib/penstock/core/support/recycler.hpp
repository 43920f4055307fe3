#pragma once

#include <cstddef>
#include <memory>

namespace penstock::detail {

/// Memory for small things that one thread makes and another destroys, such as a task and its future.
/// `malloc` has the two threads contend for each of those; here they go back in batches.
/// What is kept for reuse is bounded: of each size up to 1,280 bytes, 64 blocks for each thread and 256
/// besides.
void* recycled_block(std::size_t size);
/// `size` is what was asked for.
void recycle(void* block, std::size_t size) noexcept;

template <class T>
struct Recycling {
  using value_type = T;
  static constexpr bool fits = alignof(T) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__;

  Recycling() = default;
  template <class U>
  Recycling(const Recycling<U>& /*other*/) {}

  T* allocate(std::size_t count) {
    return fits ? static_cast<T*>(recycled_block(count * sizeof(T))) : std::allocator<T>{}.allocate(count);
  }
  void deallocate(T* block, std::size_t count) noexcept {
    fits ? recycle(block, count * sizeof(T)) : std::allocator<T>{}.deallocate(block, count);
  }
  bool operator==(const Recycling&) const = default;
};

}  // namespace penstock::detail
