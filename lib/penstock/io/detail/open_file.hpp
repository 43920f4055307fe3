#pragma once

#include <penstock/io/descriptor.hpp>

#include <sys/stat.h>

#include <cstdint>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

namespace penstock::detail {

static_assert(sizeof(off_t) == 8, "files would end at 2 GB; build with -D_FILE_OFFSET_BITS=64");

/// A file, pipe or terminal, with blocking calls. Each throws `IoError` with the name. One that
/// waits for another process throws `Cancelled` when its stop token is set.
class OpenFile {
 public:
  OpenFile() = default;
  /// `flags` are those of `open(2)`.
  OpenFile(std::string path, int flags, const std::stop_token& stop);
  /// A duplicate of a descriptor that the process already has.
  OpenFile(std::string name, int descriptor);

  explicit operator bool() const { return static_cast<bool>(descriptor_); }
  [[nodiscard]] struct stat status() const;

  /// Some bytes, or none at the end.
  std::size_t read(std::span<char> room, const std::stop_token& stop);
  std::size_t read_at(std::span<char> room, std::uint64_t offset) const;
  void seek(std::uint64_t offset);
  void write(std::string_view bytes, const std::stop_token& stop);
  /// With `sync`, it first waits until the disk has the data, and the name of a file that it may have made.
  void close(bool sync);

 private:
  void sync_directory() const;
  void wait_for(short event, const std::stop_token& stop);
  [[noreturn]] void fail(const char* action) const;

  std::string name_;
  Descriptor descriptor_;
  Descriptor stopped_;  // an eventfd, made for the first wait
  bool regular_ = true;
  bool may_be_new_ = false;
};

}  // namespace penstock::detail
