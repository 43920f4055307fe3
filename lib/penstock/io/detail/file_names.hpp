#pragma once

#include <penstock/io/detail/directory_watch.hpp>
#include <penstock/io/detail/open_file.hpp>

#include <exception>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

namespace penstock::detail {

/// One file, whatever it is renamed to. It need not be open for as long as it has a name.
struct TrackedFile {
  OpenFile file{};
  std::string name{};            ///< empty once it has left the directories that are watched
  bool compressed = false;       ///< the name is that of a copy by gzip, which has replaced it
  bool deleted = false;          ///< or else it may be in the middle of a rename
  std::exception_ptr refusal{};  ///< why the last try to open it failed

  /// Whether there is no way to its bytes.
  [[nodiscard]] bool gone() const { return !file && deleted; }
};

inline std::shared_ptr<TrackedFile> lost_file() {
  return std::make_shared<TrackedFile>(TrackedFile{.deleted = true});
}

/// Opens a rotated file to read. One that is `compressed` is first expanded into a temporary file.
OpenFile open_rotated(const std::filesystem::path& path, bool compressed);

/// Keeps the names of tracked files up to date with the events of their directory.
class FileNames {
 public:
  using Tracked = std::shared_ptr<TrackedFile>;

  /// Tracks the file that has just got `name`. Any other loses that name.
  Tracked track(const std::string& name);
  /// Null unless a tracked file has `name`.
  [[nodiscard]] Tracked find(const std::string& name) const;
  void apply(const DirectoryEvent& event);
  /// Has a file that is not open be found as `copy` from now on.
  void pass_on(const Tracked& original, const Tracked& copy);
  /// For when the names can no longer be trusted.
  void clear();

 private:
  void give(const std::string& name, const Tracked& tracked);
  Tracked take(const std::string& name);

  std::map<std::string, std::weak_ptr<TrackedFile>> names_;
  std::size_t sweep_at_ = 0;
  std::map<std::uint32_t, std::weak_ptr<TrackedFile>> moving_;  // by cookie
};

}  // namespace penstock::detail
