#pragma once

// Makes `Bytes` without an allocation for each. Short ones are cut from blocks of 4 to 64 KB. A thread
// fills two in turn, and replaces one only if some of it is still in use.

#include <penstock/core/bytes.hpp>

#include <cassert>
#include <concepts>
#include <string_view>

namespace penstock::detail {

inline constexpr std::size_t longest_short_bytes = std::size_t{16} * 1024;

/// The unused end of this thread's block, which has at least `size` bytes.
Bytes& spare_bytes(std::size_t size);

/// Makes up to `most` bytes. `write` is given their start, and returns their end. It must not come back here.
Bytes write_bytes(std::size_t most, std::invocable<char*> auto write) {
  const auto fill = [&](char* start) {
    const auto length = static_cast<std::size_t>(write(start) - start);
    assert(length <= most);
    return length;
  };
  if (most > longest_short_bytes) {
    Bytes::Buffer own{most};
    return own.take(fill(own.room().data()));
  }
  Bytes& spare = spare_bytes(most);
  Bytes written = spare.slice(0, fill(const_cast<char*>(spare.data())));
  spare.remove_prefix(written.size());
  return written;
}

/// Copies `text` to `out`, and returns the end of the copy.
inline char* put_text(char* out, std::string_view text) { return out + text.copy(out, text.size()); }

Bytes copy_bytes(std::string_view text);

/// The first `length` bytes of the buffer's room. Short ones are copied, so that the room is used again.
Bytes take_bytes(Bytes::Buffer& buffer, std::size_t length);

}  // namespace penstock::detail
