#include <penstock/io/detail/file_series.hpp>
#include <penstock/io/detail/file_writer.hpp>

#include <fcntl.h>

#include <algorithm>
#include <array>

namespace penstock::detail {
namespace {

/// Divides the calendar's time into periods of one length. On virtual time it moves with the stream's clock.
class CalendarPeriods {
 public:
  CalendarPeriods(Duration length, const Clock& clock) : length_(length), clock_(clock) {
    const TimePoint before = std::chrono::steady_clock::now();
    const TimePoint time = clock.now();
    const bool real = before <= time && time <= std::chrono::steady_clock::now();
    if (!real) virtual_origin_ = now() - time.time_since_epoch();
  }

  [[nodiscard]] std::int64_t of(Duration since_1970) const { return since_1970 / length_; }
  [[nodiscard]] std::int64_t present() const { return of(now()); }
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
  RotatingWriter(const file::Path& path, const file::RotateOptions& options, const Context& context,
                 const WriteStart& start)
      : FileWriter(opening(path, O_APPEND), MidLine::ended, {options.sync, options.sync_every}, context,
                   start),
        path_(path),
        max_bytes_(options.max_bytes.value),
        heading_(start.back_to.heading) {
    if (options.keep) keep_ = options.keep->value;
    if (options.every) periods_.emplace(*options.every, clock_);
  }

  std::optional<FileWait> open() override {
    const std::optional<FileEnd> saved = back_to_.end;
    if (is_saved_ && !series_ && !is_special_file(path_)) take_up_series();
    const auto wait = FileWriter::open();
    heading_checked_ = false;
    period_.reset();
    if (periods_ && output_ && output_->file().size() > 0) {
      period_ =
          periods_->of(output_->went_back() ? saved->modified : time_modified(output_->file().status()));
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

  // A save is stored before the next is tried.
  WritePosition position() override {
    WritePosition position = FileWriter::position();
    if (!series_ || !output_) return position;
    position.last_rotated = series_->last();
    position.heading = heading_;
    if (std::exchange(is_committed_, false)) spared_[0] = spared_[1];
    spared_[1] = series_->last() + 1;
    return position;
  }

  void commit() override {
    FileWriter::commit();
    is_committed_ = true;
  }

  void close() override {
    FileWriter::close();
    if (!is_saved_ || !series_) return;
    if (is_committed_) spared_[0] = spared_[1];
    rotating([this] { series_->prune(spared_); });
  }

 private:
  void rotating(auto action) const try { action(); } catch (const std::filesystem::filesystem_error& error) {
    throw IoError{"cannot rotate " + path_, error.code()};
  }

  void take_up_series() {
    // A kill may have come between a rename and the making of the next file.
    const OpenFile made = OpenFile::unless_busy(path_, O_WRONLY | O_CREAT);
    rotating([this] {
      series_.emplace(std::filesystem::canonical(path_), keep_);
      if (back_to_.end) series_->go_back(back_to_.last_rotated, back_to_.end->tail);
    });
    spared_.fill(series_->last() + 1);
  }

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
      close_file();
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
    close_file();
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
    series_->prune(spared_);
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
  // The numbers that the live file gets, as of the last save that is stored and the one after it.
  std::array<std::uint64_t, 2> spared_{};
  bool is_committed_ = false;  // since the last try to save
  bool heading_checked_ = false;
  bool rotates_ = true;
};

}  // namespace

OpenOutput rotating_writer(const file::Path& path, const file::RotateOptions& options) {
  require(options.max_bytes.value > 0, "file::rotate needs max_bytes above zero");
  require(!options.every || *options.every > Duration::zero(), "file::rotate needs `every` above zero");
  FileWriter::check({options.sync, options.sync_every});
  return [path, options](Context& context, const WriteStart& start) {
    return write_behind(std::make_unique<RotatingWriter>(path, options, context, start));
  };
}

}  // namespace penstock::detail
