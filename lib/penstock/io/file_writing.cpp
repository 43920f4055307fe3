#include <penstock/core/scheduler/engine.hpp>
#include <penstock/io/detail/blocking_bytes.hpp>
#include <penstock/io/detail/file_output.hpp>
#include <penstock/io/detail/file_series.hpp>
#include <penstock/io/file.hpp>

#include <fcntl.h>

#include <algorithm>
#include <cstdio>

namespace penstock::detail {
namespace {

using MidLine = OutputFile::MidLine;

/// Writes a regular file through an `OutputFile`, and a pipe or a device as it is.
class FileWriter : public BlockingWriter {
 public:
  /// Gives no file if it is busy.
  using Open = std::function<OpenFile()>;

  FileWriter(Open open, MidLine mid_line, const file::WriteOptions& options, const Context& context)
      : clock_(context.engine().clock()), open_(std::move(open)), mid_line_(mid_line), options_(options) {}

  std::optional<FileWait> open() override {
    OpenFile file = open_();
    if (!file) return FileWait{};
    if (file.regular()) {
      output_.emplace(std::move(file), mid_line_);
    } else {
      pipe_ = std::move(file);
    }
    return std::nullopt;
  }

  std::optional<FileWait> write(ElementRun elements, bool headed) final {
    if (pipe_) return write_to_pipe(elements.bytes());
    write_to_file(elements, headed);
    if (options_.sync_every && !sync_due_) sync_due_ = later(clock_.now(), *options_.sync_every);
    return std::nullopt;
  }

  std::optional<TimePoint> tend() override {
    if (sync_due_ && clock_.now() >= *sync_due_) {
      sync_due_.reset();
      output_->sync();
    }
    return sync_due_;
  }

  void close() final {
    if (pipe_) return pipe_.close();
    if (options_.sync || options_.sync_every) output_->sync();
    sync_due_.reset();
    output_->close();
    output_.reset();
  }

 protected:
  virtual void write_to_file(ElementRun elements, bool /*headed*/) { output_->write(elements); }

  const Clock& clock_;
  std::optional<OutputFile> output_;

 private:
  std::optional<FileWait> write_to_pipe(std::string_view bytes) {
    while (piped_ < bytes.size()) {
      const std::size_t count = pipe_.write(bytes.substr(piped_));
      if (count == 0) return FileWait{pipe_.descriptor(), Direction::out};
      piped_ += count;
    }
    piped_ = 0;
    return std::nullopt;
  }

  Open open_;
  MidLine mid_line_;
  file::WriteOptions options_;
  std::optional<TimePoint> sync_due_;
  OpenFile pipe_;
  std::size_t piped_ = 0;  // of the elements that are being written
};

FileWriter::Open opening_to_write(const file::Path& path, int flag) {
  return [name = path.string(), flag] { return OpenFile::unless_busy(name, O_WRONLY | O_CREAT | flag); };
}

class AppendingWriter final : public FileWriter {
 public:
  AppendingWriter(const file::Path& path, const file::WriteOptions& options, const Context& context)
      : FileWriter(opening_to_write(path, O_APPEND), MidLine::ended, options, context) {}

 private:
  void write_to_file(ElementRun elements, bool headed) override {
    const bool repeated = headed && !needs(elements.first(1).bytes());
    output_->write(repeated ? elements.after(1) : elements);
  }

  // Once a file has a second heading, its first says nothing about the rows at its end.
  bool needs(std::string_view heading) {
    FileNote mixed{output_->file(), "mixed"};
    const bool is_mixed = !mixed.read().empty();
    if (output_->file().size() == 0) {
      if (is_mixed) mixed.remove();
      return true;
    }
    if (!is_mixed && output_->begins_with(heading)) return false;
    mixed.write("headings");
    return true;
  }
};

/// Divides the calendar's time into periods of one length. On virtual time it moves with the stream's clock.
class CalendarPeriods {
 public:
  CalendarPeriods(Duration length, const Clock& clock) : length_(length), clock_(clock) {
    const TimePoint before = std::chrono::steady_clock::now();
    const TimePoint time = clock.now();
    const bool real = before <= time && time <= std::chrono::steady_clock::now();
    if (!real) virtual_origin_ = now() - time.time_since_epoch();
  }

  [[nodiscard]] std::int64_t of(const timespec& time) const {
    return (std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec}) / length_;
  }
  [[nodiscard]] std::int64_t present() const { return now() / length_; }
  [[nodiscard]] TimePoint next_begins() const { return later(clock_.now(), length_ - now() % length_); }

 private:
  [[nodiscard]] Duration now() const {
    if (virtual_origin_) return *virtual_origin_ + clock_.now().time_since_epoch();
    return std::chrono::system_clock::now().time_since_epoch();
  }

  Duration length_;
  const Clock& clock_;
  std::optional<Duration> virtual_origin_;
};

class RotatingWriter final : public FileWriter {
 public:
  RotatingWriter(const file::Path& path, const file::RotateOptions& options, const Context& context)
      : FileWriter(opening_to_write(path, O_APPEND), MidLine::ended, {options.sync, options.sync_every},
                   context),
        path_(path),
        max_bytes_(options.max_bytes.value) {
    if (options.keep) keep_ = options.keep->value;
    if (options.every) periods_.emplace(*options.every, clock_);
  }

  std::optional<FileWait> open() override {
    const auto wait = FileWriter::open();
    heading_checked_ = false;
    period_.reset();
    if (periods_ && output_ && output_->file().size() > 0) {
      period_ = periods_->of(output_->file().status().st_mtim);
    }
    return wait;
  }

  std::optional<TimePoint> tend() override {
    if (!period_) return FileWriter::tend();
    const TimePoint period_ends = periods_->next_begins();
    if (period_is_over()) make_current();
    const std::optional<TimePoint> sync_due = FileWriter::tend();
    return period_ ? std::min(period_ends, sync_due.value_or(period_ends)) : sync_due;
  }

 private:
  void write_to_file(ElementRun elements, bool headed) override {
    if (headed) {
      heading_ = elements.first(1).bytes();
      heading_checked_ = false;
      elements = elements.after(1);
    }
    make_current();
    while (!elements.empty()) {
      const std::uint64_t size = output_->file().size();
      const std::size_t fitting = elements.within(max_bytes_ - std::min(max_bytes_, size)).count();
      if (fitting == 0 && size > heading_.size() && rotates_) {
        rotate();
        continue;
      }
      const std::size_t count = rotates_ ? std::max<std::size_t>(fitting, 1) : elements.count();
      if (periods_ && !period_) period_ = periods_->present();
      output_->write(elements.first(count));
      elements = elements.after(count);
    }
  }

  /// Sees that the open file is the one at the path, is of this period, and begins with the heading.
  void make_current() {
    if (id_of(path_) != output_->file().id()) {
      close();
      reopen();
    }
    const bool has_other_heading = !std::exchange(heading_checked_, true) && !heading_.empty() &&
                                   output_->file().size() > 0 && !output_->begins_with(heading_);
    const bool is_old = period_is_over() && output_->file().size() > heading_.size();
    if (period_is_over()) period_.reset();
    if (rotates_ && (has_other_heading || is_old)) rotate();
    write_heading();
  }

  [[nodiscard]] bool period_is_over() const { return period_ && *period_ != periods_->present(); }

  void write_heading() {
    if (!heading_.empty() && output_->file().size() == 0) output_->write(heading_);
  }

  void rotate() {
    const FileId full = output_->file().id();
    close();
    const bool retired = retire(full);
    reopen();
    // A path such as /dev/stdout leads to the same file whatever its name is.
    if (retired && output_->file().id() == full && output_->file().size() > 0) rotates_ = false;
    write_heading();
  }

  /// Returns false if someone else has just moved or deleted the file.
  bool retire(FileId full) try {
    const file::Path live = std::filesystem::canonical(path_);
    if (!series_ || series_->live() != live) series_.emplace(live, keep_);
    if (id_of(live) != full) return false;
    series_->retire();
    return true;
  } catch (const std::filesystem::filesystem_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory && id_of(path_) != full) return false;
    throw IoError{"cannot rotate " + path_, error.code()};
  }

  void reopen() {
    if (open() || !output_) throw IoError{"cannot open " + path_ + " as a regular file again", EBUSY};
  }

  std::string path_;
  std::uint64_t max_bytes_;
  std::optional<std::size_t> keep_;
  std::optional<FileSeries> series_;
  std::optional<CalendarPeriods> periods_;
  std::optional<std::int64_t> period_;  // in which the open file got its elements
  std::string heading_;
  bool heading_checked_ = false;
  bool rotates_ = true;
};

void require_sync_interval(const std::optional<Duration>& interval) {
  require(!interval || *interval >= Duration::zero(), "a file's sync_every cannot be negative");
}

}  // namespace

OpenWriter file_writer(const file::Path& path, const file::WriteOptions& options) {
  require_sync_interval(options.sync_every);
  return [open = opening_to_write(path, O_TRUNC), options](Context& context) {
    return write_behind(std::make_unique<FileWriter>(open, MidLine::continued, options, context));
  };
}

OpenWriter standard_output_writer() {
  const auto open = [] {
    std::fflush(stdout);  // what the program has printed comes first
    return OpenFile::inherited("standard output", STDOUT_FILENO, Direction::out);
  };
  return [open](Context& context) {
    const file::WriteOptions options{.sync = false};
    return write_behind(std::make_unique<FileWriter>(open, MidLine::continued, options, context));
  };
}

OpenHeadedWriter appending_writer(const file::Path& path, const file::WriteOptions& options) {
  require_sync_interval(options.sync_every);
  return [path, options](Context& context) {
    return write_behind(std::make_unique<AppendingWriter>(path, options, context));
  };
}

OpenHeadedWriter rotating_writer(const file::Path& path, const file::RotateOptions& options) {
  require(options.max_bytes.value > 0, "file::rotate needs max_bytes above zero");
  require(!options.every || *options.every > Duration::zero(), "file::rotate needs `every` above zero");
  require_sync_interval(options.sync_every);
  return [path, options](Context& context) {
    return write_behind(std::make_unique<RotatingWriter>(path, options, context));
  };
}

}  // namespace penstock::detail
