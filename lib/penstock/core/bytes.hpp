#pragma once

#include <penstock/core/blueprint/needs.hpp>
#include <penstock/core/support/inline.hpp>
#include <penstock/core/support/one_copy.hpp>

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace penstock {

namespace detail {

/// The storage that `Bytes` share: an adopted string, or bytes that follow the block in memory.
struct ByteBlock {
  static ByteBlock* make(std::size_t room);
  char* room() { return reinterpret_cast<char*>(this + 1); }
  /// Changes the count of references, and frees the block if none is left.
  void count(std::int64_t change) noexcept;

  std::atomic<std::int64_t> references{1};
  std::size_t size = 0;  // of all that it holds
  std::string adopted;
  bool heading = false;
};

/// References to one block that this thread has taken or dropped, and not yet counted in the block.
struct ByteTally {
  ByteBlock* block = nullptr;
  std::int64_t balance = 0;
};

}  // namespace detail

/// Immutable bytes. Copies and slices share one buffer, and keep all of it alive: to keep a small
/// slice for long, `copy_of` it.
class Bytes {
 public:
  class Slicer;
  class Buffer;

  Bytes() = default;
  explicit Bytes(std::string bytes);
  static Bytes copy_of(std::string_view bytes);
  /// Bytes that must begin every file of their stream, such as the header of a CSV file. A sink that
  /// writes several files starts each with the latest heading.
  static Bytes heading(std::string bytes);

  Bytes(const Bytes& other) noexcept : Bytes(other.block_, other.view_) { count(1); }
  Bytes(Bytes&& other) noexcept
      : Bytes(std::exchange(other.block_, nullptr), std::exchange(other.view_, {})) {}
  Bytes& operator=(const Bytes& from) { return *this = Bytes(from); }
  Bytes& operator=(Bytes&& from) noexcept {
    Bytes other(std::move(from));
    std::swap(block_, other.block_);
    view_ = other.view_;
    return *this;
  }
  PENSTOCK_INLINE ~Bytes() { count(-1); }

  [[nodiscard]] const char* data() const { return view_.data(); }
  [[nodiscard]] std::size_t size() const { return view_.size(); }
  [[nodiscard]] bool empty() const { return view_.empty(); }
  [[nodiscard]] auto begin() const { return view_.begin(); }
  [[nodiscard]] auto end() const { return view_.end(); }
  [[nodiscard]] std::string_view view() const { return view_; }
  operator std::string_view() const { return view_; }
  /// For a buffer's `detail::Scale`: it weighs as much as the chunk that it keeps alive.
  void weigh_on(auto& scale) const {
    if (block_ == nullptr) return;
    if (block_->size == size() || scale.is_new(block_)) scale.add_bytes(block_->size);
  }

  /// Whether it has a buffer that no copy or slice shares.
  [[nodiscard]] bool unshared() const { return block_ != nullptr && block_->references == 1; }
  /// Whether `heading` made it. A copy of a heading is one too, but a part of it is not.
  [[nodiscard]] bool is_heading() const {
    return block_ != nullptr && block_->heading && size() == block_->adopted.size();
  }

  /// Up to `length` bytes from `offset`. Throws `std::out_of_range` if `offset` is past the end.
  [[nodiscard]] Bytes slice(std::size_t offset, std::size_t length = std::string_view::npos) const {
    Bytes part = *this;
    part.view_ = view_.substr(offset, length);
    return part;
  }
  /// As for `std::string_view`: `length` is at most the size.
  void remove_prefix(std::size_t length) { view_.remove_prefix(length); }
  void remove_suffix(std::size_t length) { view_.remove_suffix(length); }

  friend bool operator==(const Bytes& a, const Bytes& b) { return a.view_ == b.view_; }
  friend bool operator==(const Bytes& a, std::string_view b) { return a.view_ == b; }
  friend auto operator<=>(const Bytes& a, const Bytes& b) { return a.view_ <=> b.view_; }
  template <class Traits>
  friend auto& operator<<(std::basic_ostream<char, Traits>& out, const Bytes& bytes) {
    return out << bytes.view_;
  }

 private:
  Bytes(detail::ByteBlock* block, std::string_view view) noexcept : block_(block), view_(view) {}

  PENSTOCK_INLINE void count(std::int64_t change) const noexcept {
    if (block_ == nullptr) return;
    if (block_ == tally_.block) [[likely]] {
      tally_.balance += change;
    } else {
      block_->count(change);
    }
  }

  PENSTOCK_ONE_COPY static inline constinit thread_local detail::ByteTally tally_{};

  detail::ByteBlock* block_ = nullptr;
  std::string_view view_;
};

/// Cuts many slices of one buffer cheaply. While it lives, this thread copies and drops them with
/// no atomic operation; they may still outlive it, and go to other threads. It must be a local
/// variable, and not live across a coroutine's suspension.
class Bytes::Slicer {
 public:
  explicit Slicer(const Bytes& whole) : block_(whole.block_), outer_(std::exchange(tally_, {block_, 0})) {
    if (block_ != nullptr) block_->count(deposit);
  }
  Slicer(const Slicer&) = delete;
  Slicer& operator=(const Slicer&) = delete;
  ~Slicer() {
    const std::int64_t balance = std::exchange(tally_, outer_).balance;
    if (block_ != nullptr) block_->count(balance - deposit);
  }

  /// `part` must lie within the whole.
  [[nodiscard]] Bytes share(std::string_view part) const {
    Bytes slice{block_, part};
    slice.count(1);
    return slice;
  }

 private:
  // More references than other threads could drop meanwhile, so the block's count stays above zero.
  static constexpr std::int64_t deposit = std::int64_t{1} << 48;

  detail::ByteBlock* block_;
  detail::ByteTally outer_;
};

/// Room to read into, again and again.
class Bytes::Buffer {
 public:
  explicit Buffer(std::size_t size) : size_(size) {}

  [[nodiscard]] std::span<char> room();
  /// The first `length` bytes of the room. A few are copied, so that they do not keep it all alive.
  [[nodiscard]] Bytes take(std::size_t length);

 private:
  std::size_t size_;
  Bytes storage_;
};

/// What byte streams take as input: `Bytes`, `std::string` and the like.
template <class T>
concept ByteChunk = std::convertible_to<const T&, std::string_view>;

/// Copies only what it can neither share nor adopt.
template <ByteChunk T>
Bytes to_bytes(T chunk) {
  if constexpr (std::same_as<T, Bytes> || std::same_as<T, std::string>) {
    return Bytes{std::move(chunk)};
  } else {
    return Bytes::copy_of(chunk);
  }
}

}  // namespace penstock

template <>
struct std::hash<penstock::Bytes> : std::hash<std::string_view> {};

#define PENSTOCK_NEED_BYTES(op, In)                                                                      \
  PENSTOCK_NEED(op ": the elements must be Bytes, strings or string views; convert them with flow::map", \
                ByteChunk<In>)
