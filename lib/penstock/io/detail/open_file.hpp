#pragma once

#include <penstock/io/descriptor.hpp>
#include <penstock/io/detail/pollable.hpp>

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace penstock::detail {

static_assert(sizeof(off_t) == 8, "files would end at 2 GB; build with -D_FILE_OFFSET_BITS=64");

/// Which file a name or a descriptor stands for. No other file has it while this one exists or is open.
struct FileId {
  dev_t device = 0;
  ino_t inode = 0;

  friend bool operator==(const FileId&, const FileId&) = default;
};

/// None if `path` leads to no file.
std::optional<FileId> id_of(const std::string& path);

/// When a file was last written, since 1970.
inline Duration time_modified(const struct stat& status) {
  return std::chrono::seconds{status.st_mtim.tv_sec} + Duration{status.st_mtim.tv_nsec};
}

/// Whether a call on `descriptor` would not wait. It waits up to `wait_ms` for that.
bool can_transfer(int descriptor, Direction direction, int wait_ms = 0);

/// A file, pipe or terminal. A call may wait for the disk, but never for another process.
/// Each throws `IoError` with the name.
class OpenFile {
 public:
  OpenFile() = default;
  /// `flags` are those of `open(2)`.
  OpenFile(const std::string& path, int flags);
  /// As the constructor, but it gives no file where a blocking open would wait.
  static OpenFile unless_busy(const std::string& path, int flags);
  /// A standard stream of the process, which stays open and keeps its modes.
  static OpenFile inherited(std::string name, int descriptor, Direction direction);

  explicit operator bool() const { return static_cast<bool>(descriptor_); }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// What it was opened by.
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] FileId id() const { return id_; }
  [[nodiscard]] bool regular() const { return regular_; }
  [[nodiscard]] struct stat status() const;
  [[nodiscard]] std::uint64_t size() const { return static_cast<std::uint64_t>(status().st_size); }

  /// Whether a pipe or a terminal can be read or written now.
  bool ready(Direction direction);
  /// Some bytes, 0 at the end, or none if it would have to wait.
  std::optional<std::size_t> read(std::span<char> room);
  std::size_t read_at(std::span<char> room, std::uint64_t offset) const;
  /// Up to `length` bytes.
  [[nodiscard]] std::string text_at(std::uint64_t offset, std::size_t length) const;
  void seek(std::uint64_t offset);
  /// How many of `bytes` it wrote: 0 if it would have to wait.
  std::size_t write(std::string_view bytes);
  void truncate(std::uint64_t size);
  /// Waits until the disk has the data, and the name of a file that the open may have made.
  void sync();
  /// The same for all files of its file system.
  void sync_file_system() const;
  void close();

 private:
  void sync_directory() const;
  void classify();
  [[noreturn]] void fail(const char* action) const;

  std::string name_;
  std::string path_;
  Descriptor descriptor_;
  FileId id_;
  bool regular_ = true;
  bool blocks_ = false;  // other processes share its modes, so it cannot be made non-blocking
  bool may_be_new_ = false;
  std::size_t moved_ = 0;  // by the last read or write
};

}  // namespace penstock::detail
