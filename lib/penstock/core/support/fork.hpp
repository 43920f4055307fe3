#pragma once

#include <penstock/core/support/one_copy.hpp>

namespace penstock::detail {

/// Tells whether its owner was made in this process. A forked child has a copy of each object, but none of
/// the threads behind it, and its locks may be held for ever.
class ProcessStamp {
 public:
  ProcessStamp();
  [[nodiscard]] bool forked() const { return stamp_ != forks_; }

 private:
  // It changes only in a child, which has one thread.
  PENSTOCK_ONE_COPY static inline constinit unsigned forks_ = 0;
  unsigned stamp_ = forks_;
};

inline constexpr const char* used_after_fork =
    "this runtime belongs to the parent process, as fork copies no threads (make a Runtime in the child)";

}  // namespace penstock::detail
