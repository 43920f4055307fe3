#pragma once

#include <penstock/io/detail/blocking_bytes.hpp>
#include <penstock/io/detail/file_output.hpp>
#include <penstock/io/file.hpp>

namespace penstock::detail {

/// Writes a regular file through an `OutputFile`, and a pipe or a device as it is.
class FileWriter : public BlockingWriter {
 public:
  using MidLine = OutputFile::MidLine;
  /// Gives no file if it is busy.
  using Open = std::function<OpenFile()>;

  /// `flag` is O_TRUNC, O_APPEND or 0.
  static Open opening(const file::Path& path, int flag);
  /// Refuses options that make no sense.
  static void check(const file::WriteOptions& options);

  FileWriter(Open open, MidLine mid_line, const file::WriteOptions& options, const Context& context,
             const WriteStart& start);

  std::optional<FileWait> open() override;
  std::optional<FileWait> write(ElementRun elements, bool headed) final;
  std::optional<TimePoint> tend() override;
  void commit() override;
  WritePosition position() override;
  void close() override;

 protected:
  virtual void write_to_file(ElementRun elements, bool /*headed*/) { output_->write(elements); }

  void close_file();
  /// The file is not as the save left it. If this returns, the sink adds to what is there.
  virtual void cannot_go_back(const std::string& why) const;

  const Clock& clock_;
  const bool is_saved_;
  WritePosition back_to_;  // until the file is open
  std::optional<OutputFile> output_;

 private:
  enum class FirstSave : unsigned char { to_come, being_stored, stored };

  /// Returns whether it has kept them for later.
  bool keep_if_early(ElementRun elements, bool headed);
  void write_early_elements();
  std::optional<FileWait> write_to_pipe(std::string_view bytes);

  Open open_;
  MidLine mid_line_;
  file::WriteOptions options_;
  std::optional<TimePoint> sync_due_;
  FirstSave first_save_ = FirstSave::stored;
  std::vector<EarlyElement> early_;
  std::size_t early_size_ = 0;
  bool syncs_at_close_;
  bool needs_sync_ = false;
  bool has_closed_unsynced_ = false;
  OpenFile pipe_;
  std::size_t piped_ = 0;  // of the elements that are being written
};

}  // namespace penstock::detail
