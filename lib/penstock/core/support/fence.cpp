#include <penstock/core/support/fence.hpp>

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace penstock::detail {
namespace {

constexpr int tolerated_bursts = 4;

constinit std::atomic<std::uint64_t> fences{0};

}  // namespace

bool can_fence_all_threads() {
  static const bool registered =
      syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
  return registered;
}

void fence_all_threads() {
  fences.fetch_add(1, std::memory_order_relaxed);
  syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
}

std::uint64_t fences_of_all_threads() { return fences; }

void FencePolicy::judge_the_last_fence() {
  using namespace std::chrono_literals;
  constexpr auto longest_burst = 100ms;
  constexpr auto shortest_pause = 100us;
  constexpr auto ban = 500ms;

  const auto now = Steady::now();
  const auto fenced_at = fenced_at_.exchange({}, std::memory_order_relaxed);
  if (now - fenced_at < shortest_pause) return;
  bursts_ = fenced_at - allowed_from_ < longest_burst ? std::min(bursts_ + 1, tolerated_bursts) : 0;
  allowed_from_ = bursts_ == tolerated_bursts ? now + ban : now;
}

bool FencePolicy::allows_unfenced_writes() const {
  return (bursts_ < tolerated_bursts || Steady::now() >= allowed_from_) && can_fence_all_threads();
}

}  // namespace penstock::detail
