#pragma once

#include <penstock/io/detail/file_note.hpp>

#include <cstdint>
#include <optional>

namespace penstock::detail {

/// Which bytes at the end of a file one job has appended, so that it never cuts off another writer's as it
/// goes back to a save. It is a `FileNote`.
class FileClaim {
 public:
  /// `file` must outlive it. `owner` is the job's number, or 0 to draw a new one.
  FileClaim(const OpenFile& file, std::uint64_t owner);

  [[nodiscard]] std::uint64_t owner() const { return owner_; }
  /// Whether the job has written all from `begin` to `end`. None if the file has no note, as a copy may not.
  [[nodiscard]] std::optional<bool> covers(std::uint64_t begin, std::uint64_t end) const;
  /// The job is about to write these bytes.
  void extend(std::uint64_t begin, std::uint64_t end);
  /// The job has cut the file.
  void cut_to(std::uint64_t end);

 private:
  void write();

  FileNote note_;
  std::uint64_t owner_;
  // What the note says.
  std::uint64_t holder_ = 0;
  std::uint64_t begin_ = 0;
  std::uint64_t end_ = 0;
};

}  // namespace penstock::detail
