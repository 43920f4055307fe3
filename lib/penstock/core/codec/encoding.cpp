#include <penstock/core/codec/encoding.hpp>

#include <penstock/core/errors.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

namespace penstock::detail {

void put_size(std::string& out, std::size_t size) {
  for (; size >= 0x80; size >>= 7) out += static_cast<char>(size | 0x80);
  out += static_cast<char>(size);
}

void put_text(std::string& out, std::string_view text) {
  put_size(out, text.size());
  put_bytes(out, text);
}

void malformed(const std::string& what) { throw Malformed{what}; }

Reader::Reader(Bytes bytes)
    : whole_(std::move(bytes)),
      rest_(whole_),
      allowance_(64 * std::clamp<std::size_t>(whole_.size(), 256 << 10, SIZE_MAX / 64)) {}

Reader Reader::of_own(Bytes bytes) {
  Reader reader{std::move(bytes)};
  reader.allowance_ = std::numeric_limits<std::size_t>::max();
  return reader;
}

Reader Reader::of_view(std::string_view bytes) {
  Reader reader{Bytes{}};
  reader.rest_ = bytes;
  return reader;
}

Bytes Reader::bytes() {
  const std::string_view part = text();
  if (whole_.empty() || part.size() < whole_.size() / 4) return Bytes::copy_of(part);
  return whole_.slice(static_cast<std::size_t>(part.data() - whole_.data()), part.size());
}

std::size_t Reader::count(std::size_t item_size) {
  const std::size_t items = size();
  if (items > rest_.size()) malformed("a collection is longer than its bytes");
  claim(items, item_size);
  return items;
}

void Reader::claim(std::size_t items, std::size_t item_size) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(items, item_size, &bytes) || bytes > allowance_ - claimed_) {
    malformed("an element would take too much memory");
  }
  claimed_ += bytes;
}

void Reader::expect_end() const {
  if (!rest_.empty()) malformed("bytes are left over");
}

std::size_t Reader::long_size(std::size_t first) {
  std::uint64_t value = first & 0x7F;
  for (int shift = 7; shift < 63; shift += 7) {
    const std::uint64_t byte = get<std::uint8_t>();
    value |= (byte & 0x7F) << shift;
    if (!std::in_range<std::size_t>(value)) break;
    if (byte < 0x80) return static_cast<std::size_t>(value);
  }
  malformed("a size is too long");
}

}  // namespace penstock::detail
