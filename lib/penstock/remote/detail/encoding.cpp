#include <penstock/remote/detail/encoding.hpp>

#include <penstock/remote/errors.hpp>

#include <algorithm>

namespace penstock::remote::detail {
namespace {

thread_local int shape_depth = 0;

}  // namespace

void put_size(std::string& out, std::size_t size) {
  for (; size >= 0x80; size >>= 7) out += static_cast<char>(size | 0x80);
  out += static_cast<char>(size);
}

void put_text(std::string& out, std::string_view text) {
  put_size(out, text.size());
  put_bytes(out, text);
}

void malformed(const std::string& what) { throw Malformed{what}; }

std::size_t Reader::choice(std::size_t choices) {
  const std::size_t chosen = get<std::uint8_t>();
  if (chosen >= choices) malformed("a tag is out of range");
  return chosen;
}

Bytes Reader::bytes() {
  const std::string_view part = text();
  if (part.size() < whole_.size() / 4) return Bytes::copy_of(part);
  return whole_.slice(static_cast<std::size_t>(part.data() - whole_.data()), part.size());
}

std::size_t Reader::count(std::size_t item_size) {
  const std::size_t allowance = std::max<std::size_t>(16 << 20, 64 * whole_.size());
  const std::size_t items = size();
  if (items > rest_.size()) malformed("a collection is longer than its bytes");
  if (items > (allowance - claimed_) / item_size) malformed("an element would take too much memory");
  claimed_ += items * item_size;
  return items;
}

void Reader::expect_end() const {
  if (!rest_.empty()) malformed("bytes are left over");
}

std::size_t Reader::size() {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 35; shift += 7) {
    const std::uint64_t byte = get<std::uint8_t>();
    value |= (byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  malformed("a size is too long");
}

Nesting::Nesting() {
  require(shape_depth < 32, "a type that contains itself, or nests 32 deep, needs a remote::Codec");
  ++shape_depth;
}

Nesting::~Nesting() { --shape_depth; }

std::string joined(std::initializer_list<std::string> shapes) {
  std::string all;
  for (const std::string& shape : shapes) all += (all.empty() ? "" : ", ") + shape;
  return all;
}

std::string number_shape(char kind, std::size_t bytes) { return kind + std::to_string(8 * bytes); }

}  // namespace penstock::remote::detail
