#pragma once

#include <penstock/core/count.hpp>
#include <penstock/core/overflow.hpp>

#include <cstdint>

namespace penstock {

/// How a `DiskQueue` is bounded.
struct DiskQueueOptions {
  /// The most that its files hold together. It is at least 1,024.
  Count max_bytes = 1 << 30;
  /// What it does when it is full: `backpressure`, `drop_new`, `drop_head` or `fail`. `drop_head` drops the
  /// oldest file, which is about a sixteenth of `max_bytes` and at most 8 MiB.
  Overflow overflow = Overflow::backpressure;
};

/// What a `DiskQueue` holds now, and what it has lost since it was opened.
struct DiskQueueCounts {
  std::uint64_t elements = 0;  ///< on the disk, and not acknowledged
  std::uint64_t bytes = 0;     ///< the size of its files
  std::uint64_t dropped = 0;   ///< for lack of room
  std::uint64_t damaged = 0;   ///< that its source found to be damaged or missing
};

}  // namespace penstock
