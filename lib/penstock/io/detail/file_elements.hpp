#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>

namespace penstock::detail {

/// A view of elements that lie side by side in one buffer, to be written together.
class ElementRun {
 public:
  /// `ends` has the offset in `buffer` at which each element ends.
  ElementRun(const char* buffer, std::span<const std::size_t> ends) : ElementRun(buffer, 0, ends) {}

  [[nodiscard]] bool empty() const { return ends_.empty(); }
  [[nodiscard]] std::size_t count() const { return ends_.size(); }
  [[nodiscard]] std::string_view bytes() const { return {buffer_ + begin_, end_of(count()) - begin_}; }

  [[nodiscard]] ElementRun first(std::size_t count) const { return {buffer_, begin_, ends_.first(count)}; }
  [[nodiscard]] ElementRun after(std::size_t count) const {
    return {buffer_, end_of(count), ends_.subspan(count)};
  }
  /// The elements that lie wholly within the first `length` bytes.
  [[nodiscard]] ElementRun within(std::size_t length) const {
    const auto fits = [&](std::size_t end) { return end - begin_ <= length; };
    return first(static_cast<std::size_t>(std::ranges::partition_point(ends_, fits) - ends_.begin()));
  }

 private:
  ElementRun(const char* buffer, std::size_t begin, std::span<const std::size_t> ends)
      : buffer_(buffer), begin_(begin), ends_(ends) {}

  [[nodiscard]] std::size_t end_of(std::size_t count) const { return count == 0 ? begin_ : ends_[count - 1]; }

  const char* buffer_;
  std::size_t begin_;
  std::span<const std::size_t> ends_;
};

}  // namespace penstock::detail
