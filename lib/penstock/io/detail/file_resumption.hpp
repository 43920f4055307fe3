#pragma once

#include <penstock/io/detail/file_rotations.hpp>
#include <penstock/io/detail/file_trail.hpp>

#include <functional>
#include <optional>
#include <vector>

namespace penstock::detail {

/// Finds the generations of a save again, after whatever rotations there were while the program was down.
class Resumption {
 public:
  /// `trail` has just begun, and is locked. No generation of the save is older than `since`.
  Resumption(FileTrail& trail, Duration since);

  /// To be called for each generation of the save, oldest first. One that is gone has no file. It gives null
  /// for one that had no line, which is read as those after it are.
  std::shared_ptr<Generation> find(const GenerationPosition& saved);
  /// Puts on the trail the files that came between the newest generation of the save and the live one. One
  /// that is missing from their numbers is there as a lost file.
  void queue_files_after(const GenerationPosition& newest);

 private:
  struct Candidate {
    FileBeside file;
    FileNames::Tracked source;
    bool is_taken = false;
  };

  /// Takes the oldest that `may_be` it, and that `holds` its bytes.
  FileNames::Tracked take(const std::function<bool(const FileBeside&)>& may_be,
                          const std::function<bool(const OpenFile&)>& holds);
  /// Whether it is a mere copy of the start of the live file, as a backup is.
  [[nodiscard]] bool is_backup(const OpenFile& file) const;
  /// `copied` if the live file is the one that `saved` was in, and else `renamed`.
  [[nodiscard]] Generation::State fate_of(const GenerationPosition& saved) const;

  FileTrail& trail_;
  std::shared_ptr<Generation> live_;  // null once it is taken
  std::vector<Candidate> candidates_;
  std::optional<std::size_t> last_found_;  // by the last call of `find`
};

}  // namespace penstock::detail
