#pragma once

#include <penstock/core/bytes.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace penstock::remote::detail {

/// Memory for long frames, which is used again once no element shares it. Frames are dropped a window at a
/// time. If they were freed, `malloc` would return their pages to the kernel, and faulting those in again
/// costs more than receiving them. It keeps 4 MiB, or two blocks if that is more.
class BlockPool {
 public:
  struct Block {
    Bytes bytes;
    std::span<char> room;  ///< the same, to be filled before they are shared
  };

  /// At least `size` bytes that nothing else uses.
  Block take(std::size_t size);

 private:
  std::vector<Block> blocks_;  // the oldest first
  std::size_t bytes_ = 0;
};

}  // namespace penstock::remote::detail
