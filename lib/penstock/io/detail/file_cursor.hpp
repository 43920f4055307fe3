#pragma once

#include <penstock/core/bytes.hpp>
#include <penstock/io/detail/file_generation.hpp>

#include <memory>
#include <optional>

namespace penstock::detail {

/// A line that has reached this length is passed on, for the framer to deal with.
inline constexpr std::size_t longest_followed_line = std::size_t{1} << 20;

/// How many bytes at the start of `text` may be passed on: its whole lines, or a line that is too long.
std::size_t whole_lines_in(std::string_view text);

/// How far a generation has been read. It keeps no part of a line: that stays in the file, and is read
/// again with its end.
class FileCursor {
 public:
  explicit FileCursor(std::shared_ptr<Generation> generation, Excerpt tail = {})
      : generation_(std::move(generation)), tail_(std::move(tail)) {}

  [[nodiscard]] Generation& generation() const { return *generation_; }
  [[nodiscard]] std::uint64_t offset() const { return std::max(tail_.end(), generation_->head.offset); }
  [[nodiscard]] const Excerpt& tail() const { return tail_; }
  /// Whether it has passed a part of a line that was too long.
  [[nodiscard]] bool within_line() const { return !tail_.bytes.empty() && !tail_.bytes.ends_with('\n'); }

  /// What follows the offset, with a whole line if there is one. The bytes before it are read in the same
  /// call. If they have changed, or the file is gone, it gives none.
  std::optional<Bytes> fresh(Bytes::Buffer& buffer);
  /// Moves over the first bytes of what `fresh` gave.
  void pass(std::string_view bytes);
  void pass_all_lines();

 private:
  std::shared_ptr<Generation> generation_;
  Excerpt tail_;  // the last bytes before the offset
};

}  // namespace penstock::detail
