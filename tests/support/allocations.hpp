#pragma once

// Counts the calls to the allocator in a test program, on all its threads, by standing in front of it.
// `operator new` comes here too. Any number of files may include this.

#include <atomic>
#include <cstddef>
#include <cstdlib>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define PENSTOCK_FOREIGN_ALLOCATOR
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define PENSTOCK_FOREIGN_ALLOCATOR
#endif
#endif

namespace penstock {

/// How many there have been. It stays 0 unless `counts_allocations`.
inline constinit std::atomic<long> allocations{0};

/// So many more succeed, and the next fails. None does while it is negative.
inline constinit std::atomic<long> allocations_until_failure{-1};

inline bool may_allocate() {
  allocations.fetch_add(1, std::memory_order_relaxed);
  return allocations_until_failure.load(std::memory_order_relaxed) < 0 || allocations_until_failure-- != 0;
}

/// Not under a sanitizer, which has an allocator of its own.
#if defined(PENSTOCK_FOREIGN_ALLOCATOR) || !defined(__GLIBC__)
inline constexpr bool counts_allocations = false;
#else
inline constexpr bool counts_allocations = true;

// NOLINTBEGIN(misc-definitions-in-headers)
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

[[gnu::weak, gnu::visibility("default")]] void* malloc(std::size_t size) noexcept {
  return may_allocate() ? __libc_malloc(size) : nullptr;
}
[[gnu::weak, gnu::visibility("default")]] void* aligned_alloc(std::size_t alignment,
                                                              std::size_t size) noexcept {
  return may_allocate() ? __libc_memalign(alignment, size) : nullptr;
}
}
// NOLINTEND(misc-definitions-in-headers)
#endif

}  // namespace penstock
