#include <penstock/io/detail/file_writer.hpp>

#include <penstock/core/scheduler/engine.hpp>

#include <fcntl.h>

namespace penstock::detail {

FileWriter::Open FileWriter::opening(const file::Path& path, int flag) {
  return [name = path.string(), flag] { return OpenFile::unless_busy(name, O_WRONLY | O_CREAT | flag); };
}

void FileWriter::check(const file::WriteOptions& options) {
  require(!options.sync_every || *options.sync_every >= Duration::zero(),
          "a file's sync_every cannot be negative");
}

FileWriter::FileWriter(Open open, MidLine mid_line, const file::WriteOptions& options, const Context& context)
    : clock_(context.engine().clock()), open_(std::move(open)), mid_line_(mid_line), options_(options) {}

std::optional<FileWait> FileWriter::open() {
  OpenFile file = open_();
  if (!file) return FileWait{};
  if (file.regular()) {
    output_.emplace(std::move(file), mid_line_);
  } else {
    pipe_ = std::move(file);
  }
  return std::nullopt;
}

std::optional<FileWait> FileWriter::write(ElementRun elements, bool headed) {
  if (pipe_) return write_to_pipe(elements.bytes());
  write_to_file(elements, headed);
  if (options_.sync_every && !sync_due_) sync_due_ = later(clock_.now(), *options_.sync_every);
  return std::nullopt;
}

std::optional<TimePoint> FileWriter::tend() {
  if (sync_due_ && clock_.now() >= *sync_due_) {
    sync_due_.reset();
    output_->sync();
  }
  return sync_due_;
}

void FileWriter::close() {
  if (pipe_) return pipe_.close();
  if (options_.sync || options_.sync_every) output_->sync();
  sync_due_.reset();
  output_->close();
  output_.reset();
}

std::optional<FileWait> FileWriter::write_to_pipe(std::string_view bytes) {
  while (piped_ < bytes.size()) {
    const std::size_t count = pipe_.write(bytes.substr(piped_));
    if (count == 0) return FileWait{pipe_.descriptor(), Direction::out};
    piped_ += count;
  }
  piped_ = 0;
  return std::nullopt;
}

}  // namespace penstock::detail
