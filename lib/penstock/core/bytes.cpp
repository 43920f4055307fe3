#include <penstock/core/bytes.hpp>

#include <new>

namespace penstock {

namespace detail {

ByteBlock* ByteBlock::make(std::size_t room) {
  auto* const block = new (::operator new(sizeof(ByteBlock) + room)) ByteBlock;
  block->size = room;
  return block;
}

void ByteBlock::count(std::int64_t change) noexcept {
  if (references.fetch_add(change, std::memory_order_acq_rel) != -change) return;
  this->~ByteBlock();
  ::operator delete(this);
}

}  // namespace detail

Bytes::Bytes(std::string bytes) : block_(detail::ByteBlock::make(0)) {
  view_ = block_->adopted = std::move(bytes);
  block_->size = block_->adopted.capacity();
}

Bytes Bytes::copy_of(std::string_view bytes) {
  auto* block = detail::ByteBlock::make(bytes.size());
  return {block, {block->room(), bytes.copy(block->room(), bytes.size())}};
}

Bytes Bytes::heading(std::string bytes) {
  Bytes made{std::move(bytes)};
  made.block_->heading = true;
  return made;
}

std::span<char> Bytes::Buffer::room() {
  if (storage_.block_ == nullptr) storage_.block_ = detail::ByteBlock::make(size_);
  return {storage_.block_->room(), size_};
}

Bytes Bytes::Buffer::take(std::size_t length) {
  const std::string_view filled{room().data(), length};
  if (length < size_ / 4) return copy_of(filled);
  return {std::exchange(storage_.block_, nullptr), filled};
}

}  // namespace penstock
