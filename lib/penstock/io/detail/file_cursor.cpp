#include <penstock/io/detail/file_cursor.hpp>

#include <algorithm>
#include <cstring>

namespace penstock::detail {

std::size_t whole_lines_in(std::string_view text) {
  if (text.empty()) return 0;
  const auto* const last = static_cast<const char*>(::memrchr(text.data(), '\n', text.size()));
  if (last != nullptr) return static_cast<std::size_t>(last - text.data()) + 1;
  return text.size() >= longest_followed_line ? text.size() : 0;
}

std::optional<Bytes> FileCursor::fresh(Bytes::Buffer& buffer) {
  Generation& generation = *generation_;
  if (!generation.file()) return std::nullopt;
  const bool live = generation.state == Generation::State::live;
  if (!live) generation.measure();
  const bool at_start = tail_.bytes.empty();
  // Lines that are read before the head is known could not be told from those after a truncation.
  if (at_start && live && generation.head.bytes.empty()) return Bytes{};

  const Excerpt& known = at_start ? generation.head : tail_;
  const std::size_t passed = tail_.bytes.size();
  const std::span room = buffer.room();
  Bytes text = buffer.take(generation.file().read_at(room, known.offset));
  if (text.size() == room.size() && whole_lines_in(text.view().substr(passed)) == 0) {
    text = Bytes{generation.file().text_at(known.offset, passed + longest_followed_line)};
  }
  if (!text.view().starts_with(known.bytes)) return std::nullopt;
  if (at_start && text.view().starts_with('\0')) return Bytes{};  // it has only a hole
  text.remove_prefix(passed);
  return text;
}

void FileCursor::pass(std::string_view bytes) {
  if (tail_.bytes.empty()) tail_.offset = offset();
  tail_.pass(bytes);
}

void FileCursor::pass_all_lines() {
  const Generation& generation = *generation_;
  const std::uint64_t length = std::min<std::uint64_t>(generation.seen_after(0), longest_followed_line);
  const std::string last = generation.file().text_at(generation.size - length, length);
  const std::size_t whole = whole_lines_in(last);
  if (whole == 0) return;
  tail_.offset = generation.size - length;
  pass(std::string_view{last}.substr(0, whole));
}

}  // namespace penstock::detail
