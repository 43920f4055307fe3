#include <penstock/io/detail/file_writer.hpp>

#include <penstock/core/log.hpp>
#include <penstock/core/scheduler/engine.hpp>

#include <fcntl.h>

#include <array>

namespace penstock::detail {

FileWriter::Open FileWriter::opening(const file::Path& path, int flag) {
  return [name = path.string(), flag] { return OpenFile::unless_busy(name, O_WRONLY | O_CREAT | flag); };
}

void FileWriter::check(const file::WriteOptions& options) {
  require(!options.sync_every || *options.sync_every >= Duration::zero(),
          "a file's sync_every cannot be negative");
}

FileWriter::FileWriter(Open open, MidLine mid_line, const file::WriteOptions& options, const Context& context,
                       const WriteStart& start)
    : clock_(context.engine().clock()),
      is_saved_(start.is_saved),
      back_to_(start.back_to),
      open_(std::move(open)),
      mid_line_(mid_line),
      options_(options),
      early_(start.back_to.early),
      syncs_at_close_(options.sync || options.sync_every || is_saved_) {
  const bool is_first_run = is_saved_ && !start.adds && !back_to_.end;
  if (is_first_run && mid_line == MidLine::ended) first_save_ = FirstSave::to_come;
}

std::optional<FileWait> FileWriter::open() {
  OpenFile file = open_();
  if (!file) return FileWait{};
  const std::optional<FileEnd> end = std::exchange(back_to_, {}).end;
  if (!file.regular()) {
    pipe_ = std::move(file);
    return std::nullopt;
  }
  output_.emplace(std::move(file), mid_line_, end);
  needs_sync_ = true;
  if (end && !output_->went_back()) {
    cannot_go_back(output_->file().name() +
                   " has been replaced or changed since the last save, when it had " +
                   std::to_string(end->tail.end()) + " bytes");
  }
  return std::nullopt;
}

void FileWriter::cannot_go_back(const std::string& why) const {
  log_message(why + "; all that is there stays, and what was written after that save is written again");
}

std::optional<FileWait> FileWriter::write(ElementRun elements, bool headed) {
  if (pipe_) return write_to_pipe(elements.bytes());
  if (keep_if_early(elements, headed)) return std::nullopt;
  write_early_elements();
  write_to_file(elements, headed);
  needs_sync_ = true;
  if (options_.sync_every && !sync_due_) sync_due_ = later(clock_.now(), *options_.sync_every);
  return std::nullopt;
}

// A flow may emit before its source does, as `scan` does. If that were appended before the first save, a run
// that is killed then would leave it, and the next would append it again. So it goes into the save.
bool FileWriter::keep_if_early(ElementRun elements, bool headed) {
  constexpr std::size_t most = std::size_t{64} * 1024;
  if (first_save_ != FirstSave::to_come || (early_size_ += elements.bytes().size()) > most) return false;
  for (; !elements.empty(); elements = elements.after(1)) {
    early_.push_back({std::string{elements.first(1).bytes()}, std::exchange(headed, false)});
  }
  return true;
}

void FileWriter::write_early_elements() {
  first_save_ = FirstSave::stored;
  for (const auto& [bytes, is_heading] : std::exchange(early_, {})) {
    const std::array end{bytes.size()};
    write_to_file({bytes.data(), end}, is_heading);
    needs_sync_ = true;
  }
}

std::optional<TimePoint> FileWriter::tend() {
  if (output_ && first_save_ == FirstSave::stored) write_early_elements();
  if (sync_due_ && clock_.now() >= *sync_due_) {
    sync_due_.reset();
    output_->sync();
  }
  return sync_due_;
}

// A sink learns that it has to commit only from the first commit, and may have rotated files by then.
void FileWriter::commit() {
  syncs_at_close_ = true;
  if (pipe_) return;
  if (first_save_ == FirstSave::to_come) {
    first_save_ = FirstSave::being_stored;
  } else {
    write_early_elements();
  }
  if (std::exchange(has_closed_unsynced_, false)) output_->file().sync_file_system();
  if (std::exchange(needs_sync_, false)) output_->sync();
}

WritePosition FileWriter::position() { return output_ ? WritePosition{output_->end(), early_} : back_to_; }

void FileWriter::close() {
  if (pipe_) return pipe_.close();
  write_early_elements();
  close_file();
}

void FileWriter::close_file() {
  if (syncs_at_close_) output_->sync();
  has_closed_unsynced_ = has_closed_unsynced_ || !syncs_at_close_;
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
