#include <penstock/core/support/fence.hpp>

#if __has_include(<linux/membarrier.h>)
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace penstock::detail {

bool can_fence_all_threads() {
  static const bool registered =
      syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
  return registered;
}

void fence_all_threads() { syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0); }

}  // namespace penstock::detail
#else
bool penstock::detail::can_fence_all_threads() { return false; }
void penstock::detail::fence_all_threads() {}
#endif
