#include <penstock/remote/detail/block_pool.hpp>

#include <bit>

namespace penstock::remote::detail {
namespace {

constexpr std::size_t bytes_kept = 4 << 20;

/// There are eight sizes to each doubling, so that frames of about one size fit each other's blocks.
std::size_t rounded_up(std::size_t size) {
  const std::size_t step = std::bit_floor(size / 8 + 1);
  return (size + step - 1) / step * step;
}

}  // namespace

BlockPool::Block BlockPool::take(std::size_t size) {
  const std::size_t length = rounded_up(size);
  for (const Block& block : blocks_) {
    if (block.room.size() == length && block.bytes.unshared()) return block;
  }
  bytes_ += length;
  while (bytes_ > bytes_kept && blocks_.size() > 1) {
    bytes_ -= blocks_.front().room.size();
    blocks_.erase(blocks_.begin());
  }
  Bytes::Buffer buffer{length};
  const std::span<char> room = buffer.room();
  return blocks_.emplace_back(Block{buffer.take(length), room});
}

}  // namespace penstock::remote::detail
