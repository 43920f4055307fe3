#pragma once

// What a save holds of each kind of file stage. These structs are a format on the disk.

#include <penstock/core/clock.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace penstock::detail {

class OpenFile;

/// Some bytes of a file. A file that no longer has them there has been truncated, however long it is now.
struct Excerpt {
  static constexpr std::size_t longest = 1024;

  std::uint64_t offset = 0;
  std::string bytes{};

  [[nodiscard]] std::uint64_t end() const { return offset + bytes.size(); }
  [[nodiscard]] bool is_in(const OpenFile& file) const;
  /// Moves on over the bytes that follow it, and keeps the last of them.
  void pass(std::string_view following);
};

/// How far a file has been read.
struct ReadPosition {
  Excerpt head{};  ///< the first bytes that were read
  Excerpt tail{};  ///< and the last
};

struct GlobPosition {
  std::string last_name{};
};

/// How far one generation of a followed file has been read.
struct GenerationPosition {
  Excerpt head{};
  Excerpt tail{};
  Duration head_time{};
  std::uint64_t inode = 0;
  std::uint64_t size = 0;  ///< the most that had been seen
  std::string begun{};     ///< the start of its first line, from the generation before
  bool is_finished = false;
};

struct FollowPosition {
  /// Those that were being read, oldest first. The newest is there even if it is finished.
  std::vector<GenerationPosition> generations{};
  std::string begun{};  ///< for the generation after them
};

/// Where a file ended that was being written.
struct FileEnd {
  Excerpt tail{};
  Duration modified{};
  bool is_doubtful = false;  ///< it may be within a line that is to be ended
  std::uint64_t owner = 0;   ///< the number that the sink marks its bytes with, or 0
};

struct EarlyElement {
  std::string bytes;
  bool is_heading;
};

struct WritePosition {
  std::optional<FileEnd> end{};       ///< none for a pipe, or before the file is open
  std::vector<EarlyElement> early{};  ///< which came before the first save, and are not yet written
  std::uint64_t last_rotated = 0;
  std::string heading{};
};

/// What a sink is told as it starts.
struct WriteStart {
  bool is_saved = false;
  bool adds = false;  ///< it follows a run whose input cannot be had again, so all in the file must stay
  WritePosition back_to{};  ///< has no `end` unless the sink is to go back
};

}  // namespace penstock::detail
