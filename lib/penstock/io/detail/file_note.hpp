#pragma once

#include <penstock/io/detail/open_file.hpp>

#include <string>
#include <string_view>

namespace penstock::detail {

/// A short text about a file, which outlasts the process. It is the extended attribute
/// `user.penstock.TOPIC`. On a file system that has none, it is a hidden file, `.NAME.penstock-TOPIC`.
/// A note that cannot be read or written counts as missing, so no call fails.
class FileNote {
 public:
  /// `file` must outlive it.
  FileNote(const OpenFile& file, const char* topic);

  /// Empty if there is none.
  [[nodiscard]] std::string read() const;
  /// Returns whether it was written.
  bool write(std::string_view text);
  /// For a note that is not worth a file of its own.
  bool write_as_attribute(std::string_view text) noexcept;
  void remove() noexcept;

 private:
  [[nodiscard]] const std::string& hidden_path() const;

  const OpenFile& file_;
  const char* topic_;
  std::string attribute_;
  mutable std::string hidden_path_;  // once it has been needed
  Descriptor hidden_;
};

}  // namespace penstock::detail
