#pragma once

#include <cstddef>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace penstock {

/// Immutable bytes. Copies and slices share one buffer.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::string bytes)
      : buffer_(std::make_shared<const std::string>(std::move(bytes))), view_(*buffer_) {}

  Bytes(const Bytes&) = default;
  Bytes(Bytes&& other) noexcept : buffer_(std::move(other.buffer_)), view_(std::exchange(other.view_, {})) {}
  Bytes& operator=(Bytes other) noexcept {
    buffer_ = std::move(other.buffer_);
    view_ = other.view_;
    return *this;
  }
  ~Bytes() = default;

  [[nodiscard]] const char* data() const { return view_.data(); }
  [[nodiscard]] std::size_t size() const { return view_.size(); }
  [[nodiscard]] bool empty() const { return view_.empty(); }
  [[nodiscard]] auto begin() const { return view_.begin(); }
  [[nodiscard]] auto end() const { return view_.end(); }
  [[nodiscard]] std::string_view view() const { return view_; }
  operator std::string_view() const { return view_; }

  /// Up to `count` bytes from `offset`. Throws `std::out_of_range` if `offset` is past the end.
  [[nodiscard]] Bytes slice(std::size_t offset, std::size_t count = std::string_view::npos) const {
    Bytes part = *this;
    part.view_ = view_.substr(offset, count);
    return part;
  }

  friend bool operator==(const Bytes& a, const Bytes& b) { return a.view_ == b.view_; }
  friend bool operator==(const Bytes& a, std::string_view b) { return a.view_ == b; }
  template <class Traits>
  friend auto& operator<<(std::basic_ostream<char, Traits>& out, const Bytes& bytes) {
    return out << bytes.view_;
  }

 private:
  std::shared_ptr<const std::string> buffer_;
  std::string_view view_;
};

}  // namespace penstock
