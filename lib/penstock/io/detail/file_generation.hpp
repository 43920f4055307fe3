#pragma once

#include <penstock/io/detail/file_names.hpp>
#include <penstock/io/detail/file_positions.hpp>

#include <cstdint>
#include <memory>
#include <string>

namespace penstock::detail {

/// What was written to a followed path between two rotations. Its `head` tells it from the others, in
/// whichever file it is by now. That and an offset name a place in the log.
struct Generation {
  enum class State : unsigned char {
    live,     ///< it is the newest
    renamed,  ///< a writer may still add to it
    copied,   ///< it was truncated, and `source` is the copy
    erased,   ///< it was truncated, and no copy was found
  };

  std::shared_ptr<TrackedFile> source;
  State state = State::live;
  Excerpt head{};              ///< its first whole lines, after any hole; empty until there is one
  Duration head_time{};        ///< the file's time when the head was first seen; no copy is older
  std::uint64_t size = 0;      ///< the most that has been seen
  std::uint64_t trimmed = 0;   ///< bytes that were cut from its end, and have not been reported
  bool was_rewritten = false;  ///< the reader has found other bytes than it had read

  [[nodiscard]] const OpenFile& file() const { return source->file; }
  /// How many bytes were seen from `offset` on.
  [[nodiscard]] std::uint64_t seen_after(std::uint64_t offset) const;

  // These need the file to be open.

  /// Takes in what has been added to the file.
  void measure();
  /// Whether the file holds something else by now.
  [[nodiscard]] bool truncated() const { return was_rewritten || !head.is_in(file()); }

  /// Whether `copy` begins as this does. It may have been made before all of the head was written.
  [[nodiscard]] bool begins_as(const OpenFile& copy) const;
};

/// Whether `file` goes on from `copy`, as far as the copy's end can show.
bool continues(const OpenFile& file, const OpenFile& copy);

}  // namespace penstock::detail
