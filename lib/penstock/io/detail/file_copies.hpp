#pragma once

#include <penstock/io/detail/file_generation.hpp>

#include <deque>
#include <filesystem>
#include <optional>
#include <string>

namespace penstock::detail {

/// The files that may be copies of a followed file. A copy is all that is left of its lines once it is
/// truncated. Each is tracked from its creation, since it may be compressed or deleted straight away.
class FileCopies {
 public:
  struct Copy {
    FileNames::Tracked source;
    /// It was created before any line of the file was seen, so no comparison can show that it is a copy.
    bool blind = false;
    /// Someone who could write to the followed file closed that while this was being written.
    bool original_closed = false;
    std::optional<TimePoint> closed{};
    /// It has a rotated file's name, and was made in the way of logrotate's `copytruncate`: create the copy,
    /// truncate and close the original, close the copy.
    bool by_rotation = false;
  };

  /// `live` is the followed file, by a path with no symbolic link in it.
  explicit FileCopies(std::filesystem::path live = {});

  /// Whether a copy might have `name`.
  [[nodiscard]] bool may_have(const std::string& name) const;
  [[nodiscard]] bool has(const FileNames::Tracked& source) const;
  /// Call it before `names` is given the event. Returns the file that it begins to track, if any.
  FileNames::Tracked apply(const DirectoryEvent& event, FileNames& names, bool blind);

  /// Removes and returns the oldest that was made by a rotation.
  std::optional<Copy> take_rotated();
  /// Returns one that has turned out to be a plain copy, of a file that goes on.
  void put_back(Copy copy);
  /// The newest copy of `generation`: one of these, or else a file in the directory or one level below.
  FileNames::Tracked take_copy_of(const Generation& generation);
  /// Lets go of those that no truncation has followed.
  void forget_old();

 private:
  [[nodiscard]] FileNames::Tracked search_for(const Generation& generation) const;
  void note_close(const std::string& name);

  std::filesystem::path live_;
  std::string name_;
  std::string stem_;
  std::deque<Copy> copies_;
  bool copying_a_renamed_file_ = false;  // as logrotate's `renamecopy` does, from NAME.tmp
};

}  // namespace penstock::detail
