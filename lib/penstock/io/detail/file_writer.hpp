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

  /// `flag` is O_TRUNC or O_APPEND.
  static Open opening(const file::Path& path, int flag);
  /// Refuses options that make no sense.
  static void check(const file::WriteOptions& options);

  FileWriter(Open open, MidLine mid_line, const file::WriteOptions& options, const Context& context);

  std::optional<FileWait> open() override;
  std::optional<FileWait> write(ElementRun elements, bool headed) final;
  std::optional<TimePoint> tend() override;
  void close() final;

 protected:
  virtual void write_to_file(ElementRun elements, bool /*headed*/) { output_->write(elements); }

  const Clock& clock_;
  std::optional<OutputFile> output_;

 private:
  std::optional<FileWait> write_to_pipe(std::string_view bytes);

  Open open_;
  MidLine mid_line_;
  file::WriteOptions options_;
  std::optional<TimePoint> sync_due_;
  OpenFile pipe_;
  std::size_t piped_ = 0;  // of the elements that are being written
};

}  // namespace penstock::detail
