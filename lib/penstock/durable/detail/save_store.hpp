#pragma once

#include <penstock/core/bytes.hpp>
#include <penstock/durable/detail/folder.hpp>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace penstock::detail {

/// Keeps the last whole save of a run in a folder. Every call blocks, and one thread calls at a time.
class SaveStore {
 public:
  /// Makes the folder, and locks it for as long as this lives. Throws `IoError` if it is in use.
  explicit SaveStore(const std::string& path) : SaveStore(Folder::lock(path)) {}
  explicit SaveStore(std::unique_ptr<Folder> folder) : folder_(std::move(folder)) {}

  /// Nothing if there never was a save. Throws `Malformed` if it is damaged, or in a newer format.
  /// `Reader::of_own` suits what it returns.
  std::optional<Bytes> load();
  /// Replaces the save with these pieces, one after the other, and returns once the disk has it. Whenever it
  /// fails or is cut off, one of the two saves is whole. It refuses to replace one that `load` could not
  /// read.
  void store(std::span<const std::string_view> pieces);

  [[nodiscard]] const std::string& path() const { return folder_->path(); }

 private:
  std::unique_ptr<Folder> folder_;
  bool unreadable_ = false;
};

}  // namespace penstock::detail
