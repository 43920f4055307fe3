#include <penstock/format/detail/write_bytes.hpp>

#include <algorithm>

namespace penstock::detail {

Bytes& spare_bytes(std::size_t size) {
  thread_local struct {
    Bytes block;
    Bytes previous;
    Bytes spare;
  } own;
  if (own.spare.size() >= size) return own.spare;

  own.spare = {};
  std::swap(own.block, own.previous);
  if (own.block.size() < size || !own.block.unshared()) {
    const std::size_t length = std::max<std::size_t>(4 * size, 4096);
    own.block = Bytes::Buffer{length}.take(length);
  }
  return own.spare = own.block;
}

Bytes copy_bytes(std::string_view text) {
  return write_bytes(text.size(), [&](char* out) { return put_text(out, text); });
}

Bytes take_bytes(Bytes::Buffer& buffer, std::size_t length) {
  return length <= longest_short_bytes ? copy_bytes({buffer.room().data(), length}) : buffer.take(length);
}

}  // namespace penstock::detail
