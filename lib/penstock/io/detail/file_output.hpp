#pragma once

#include <penstock/io/detail/file_claim.hpp>
#include <penstock/io/detail/file_elements.hpp>
#include <penstock/io/detail/file_note.hpp>
#include <penstock/io/detail/file_positions.hpp>
#include <penstock/io/detail/open_file.hpp>

#include <cstdint>
#include <string_view>

namespace penstock::detail {

/// A regular file that grows by whole elements, so that its size is always a place to go on from.
///
/// A write that fails is taken back to the last whole element. A kill gives no such chance: the kernel
/// stops the write at the end of a page. So a write that crosses pages is first noted on the file, and
/// whoever opens the file next cuts off the half element.
class OutputFile {
 public:
  /// Whether the text in the file may stop within a line that the first element is meant to complete.
  enum class MidLine : bool { ended, continued };

  /// With `back_to`, it cuts off what was written after that, unless the file has been changed by others.
  OutputFile(OpenFile file, MidLine mid_line, const std::optional<FileEnd>& back_to);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] const OpenFile& file() const { return file_; }
  /// It allows for a byte-order mark, and for another line ending, as an editor may have saved them.
  [[nodiscard]] bool begins_with(std::string_view heading) const;

  [[nodiscard]] bool went_back() const { return went_back_; }
  /// Has it note which bytes are its own, for a file that others may append to.
  void claim_writes();
  [[nodiscard]] FileEnd end() const;

  void write(ElementRun elements);
  void write(std::string_view element);
  void sync() { file_.sync(); }
  void close();

 private:
  bool go_back(const FileEnd& end);
  bool mend();
  void end_last_line(std::string_view first_element);
  void put(ElementRun elements);
  void take_back(std::size_t length);
  void leave_note() noexcept;
  [[nodiscard]] std::string text_at(std::uint64_t offset, std::size_t length) const;

  OpenFile file_;
  FileNote note_{file_, "writing"};
  std::optional<FileClaim> claim_;
  Excerpt written_;  // the last that it has written
  bool went_back_ = false;
  bool noted_ = false;
  bool end_is_doubtful_ = false;
  std::uint64_t whole_mid_line_ = 0;  // the size, if the last element is text with no newline at its end
};

}  // namespace penstock::detail
