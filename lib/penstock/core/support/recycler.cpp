#include <penstock/core/support/recycler.hpp>

#include <penstock/core/support/spinning.hpp>

#include <algorithm>
#include <array>
#include <mutex>
#include <new>

namespace penstock::detail {
namespace {

// A sanitizer must see every block come and go.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define PENSTOCK_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define PENSTOCK_SANITIZED
#endif
#endif
#ifdef PENSTOCK_SANITIZED
constexpr bool recycling = false;
#else
constexpr bool recycling = true;
#endif

constexpr std::size_t step = 64;
constexpr std::align_val_t line{step};
constexpr std::size_t sizes = 20;  // enough for a job or a future with an element of 1 KB
constexpr std::size_t blocks_per_batch = 32;

template <std::size_t Capacity>
struct Stack {
  std::size_t size = 0;
  std::array<void*, Capacity> blocks{};

  /// Moves a batch to `other`, unless there is none or no room for it.
  bool give(auto& other) {
    if (size < blocks_per_batch || other.size + blocks_per_batch > other.blocks.size()) return false;
    size -= blocks_per_batch;
    std::copy_n(blocks.data() + size, blocks_per_batch, other.blocks.data() + other.size);
    other.size += blocks_per_batch;
    return true;
  }

  void shrink_to(std::size_t kept) {
    while (size > kept) ::operator delete(blocks[--size], line);
  }
};

struct Depot {
  BriefMutex mutex;
  Stack<8 * blocks_per_batch> stack;
};

// Neither has a destructor, since blocks may come back while a thread or the program ends.
constinit std::array<Depot, sizes> depots{};
constinit thread_local std::array<Stack<2 * blocks_per_batch>, sizes> own{};
constinit thread_local bool thread_ends = false;

struct Janitor {
  ~Janitor() {
    thread_ends = true;
    for (auto& stack : own) stack.shrink_to(0);
  }
};

/// Whether this thread may keep blocks, which are then freed when it ends.
bool may_keep() {
  if (thread_ends) return false;
  thread_local const Janitor janitor;
  return true;
}

}  // namespace

void* recycled_block(std::size_t size) {
  const std::size_t index = (size - 1) / step;
  if (!recycling || index >= sizes) return ::operator new(size);
  auto& stack = own[index];
  if (stack.size == 0 && may_keep()) {
    const std::lock_guard lock{depots[index].mutex};
    depots[index].stack.give(stack);
  }
  return stack.size > 0 ? stack.blocks[--stack.size] : ::operator new((index + 1) * step, line);
}

void recycle(void* block, std::size_t size) noexcept {
  const std::size_t index = (size - 1) / step;
  if (!recycling || index >= sizes) return ::operator delete(block);
  if (!may_keep()) return ::operator delete(block, line);
  auto& stack = own[index];
  if (stack.size == stack.blocks.size()) {
    std::unique_lock lock{depots[index].mutex};
    stack.give(depots[index].stack);
    lock.unlock();
    stack.shrink_to(blocks_per_batch);
  }
  stack.blocks[stack.size++] = block;
}

}  // namespace penstock::detail
