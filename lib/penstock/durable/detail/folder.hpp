#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace penstock::detail {

/// A folder that one owner has to itself. Everything that changes the disk is one call here, so that a test
/// can cut the power at each. Every call blocks, and throws `IoError` with the path.
class Folder {
 public:
  class File {
   public:
    virtual ~File() = default;
    [[nodiscard]] virtual std::uint64_t size() const = 0;
    /// Fills `room`, unless the file ends first. Returns how many bytes it read.
    virtual std::size_t read(std::uint64_t offset, std::span<char> room) const = 0;
    /// Writes all of `bytes`. If it throws, it may have written some.
    virtual void write(std::uint64_t offset, std::string_view bytes) = 0;
    virtual void truncate(std::uint64_t size) = 0;
    /// Waits until the disk has its bytes. Its name is the folder's to sync.
    virtual void sync() = 0;
  };

  struct Entry {
    std::string name;
    std::uint64_t size = 0;
  };

  /// Makes the folder if need be, and locks it. Throws if it is locked, by this process or another.
  static std::unique_ptr<Folder> lock(const std::string& path);

  virtual ~Folder() = default;

  [[nodiscard]] virtual const std::string& path() const = 0;
  [[nodiscard]] virtual std::vector<Entry> list() const = 0;
  /// Null if there is no such file.
  virtual std::unique_ptr<File> open(const std::string& name) = 0;
  /// An empty file, in place of any that has the name.
  virtual std::unique_ptr<File> create(const std::string& name) = 0;
  virtual void rename(const std::string& from, const std::string& to) = 0;
  /// Does nothing if there is no such file.
  virtual void remove(const std::string& name) = 0;
  /// Waits until the disk has the names of its files.
  virtual void sync() = 0;
};

}  // namespace penstock::detail
