#include <penstock/core/log.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/io/detail/blocking_bytes.hpp>
#include <penstock/io/detail/file_cursor.hpp>
#include <penstock/io/detail/file_resumption.hpp>
#include <penstock/io/detail/file_trail.hpp>
#include <penstock/io/file.hpp>

#include <fcntl.h>

#include <algorithm>
#include <vector>

namespace penstock::detail {
namespace {

constexpr std::size_t followed_chunk = std::size_t{64} * 1024;

/// Reads the generations of a regular file, oldest first. A renamed one is read beside the newer ones
/// until its grace is over.
class RotationFollower final : public BlockingReader {
 public:
  RotationFollower(OpenFile first, const file::FollowOptions& options, const Clock& clock,
                   const FollowPosition& saved)
      : path_(first.path()),
        options_(options),
        clock_(clock),
        trail_(path_, std::move(first), options.every) {
    const auto lock = trail_.lock();
    if (!saved.generations.empty()) {
      resume(saved);
    } else if (admit() && options.from_end && readings_[0].cursor.generation().file()) {
      readings_[0].cursor.pass_all_lines();
    }
  }

  Result read() override {
    auto lock = trail_.lock();
    trail_.look();
    Bytes lines = next_lines();
    lock.unlock();
    for (const file::Loss& loss : std::exchange(losses_, {})) {
      options_.on_loss ? options_.on_loss(loss) : log_message(loss.message);
    }
    if (lines.empty()) return FileWait{.pause = options_.every};
    return lines;
  }

  std::any position() override {
    const auto lock = trail_.lock();
    FollowPosition position{.begun = begun_};
    for (const Reading& reading : readings_) position.generations.push_back(position_of(reading));
    if (finished_newest_) position.generations.push_back(*finished_newest_);
    return position;
  }

 private:
  using State = Generation::State;

  static constexpr std::size_t most_read_at_once = 16;
  static constexpr std::chrono::seconds patience_to_open{1};

  struct Reading {
    FileCursor cursor;
    std::string begun{};                    // the start of its first line, from the generation before
    std::optional<TimePoint> grace_ends{};  // once a newer generation has lines
  };

  static GenerationPosition position_of(const Reading& reading) {
    const Generation& generation = reading.cursor.generation();
    return {generation.head, reading.cursor.tail(), generation.head_time, generation.file().id().inode,
            generation.size, reading.begun};
  }

  void resume(const FollowPosition& saved) {
    begun_ = saved.begun;
    Resumption resumption{trail_,
                          std::ranges::min(saved.generations, {}, &GenerationPosition::head_time).head_time};
    for (const GenerationPosition& own : saved.generations) {
      std::shared_ptr<Generation> found = resumption.find(own);
      newest_time_ = own.head_time;
      finished_newest_.reset();
      if (found && (!own.is_finished || found->state == State::live)) {
        readings_.push_back({FileCursor{std::move(found), own.tail}, own.begun});
      } else {
        finished_newest_ = own;
        if (!own.is_finished) begun_.insert(0, own.begun);
        finished_newest_->is_finished = true;
      }
    }
    resumption.queue_files_after(saved.generations.back());
  }

  /// Empty if there are none for now.
  Bytes next_lines() {
    do {
      for (std::size_t i = 0; i < readings_.size();) {
        const std::size_t count = readings_.size();
        if (Bytes lines = lines_of(i); !lines.empty()) return lines;
        if (readings_.size() == count) ++i;
      }
    } while (admit());
    return {};
  }

  /// It removes a reading that is finished.
  Bytes lines_of(std::size_t index) {
    Reading& reading = readings_[index];
    Generation& generation = reading.cursor.generation();
    std::optional<Bytes> fresh = reading.cursor.fresh(buffer_);
    if (!fresh && generation.state == State::live) {
      generation.was_rewritten = true;
      trail_.look();
      fresh = reading.cursor.fresh(buffer_);
    }
    if (generation.trimmed > 0) lose(std::exchange(generation.trimmed, 0), "its end was cut off");

    if (const std::size_t whole = fresh ? whole_lines_in(*fresh) : 0; whole > 0) {
      Bytes lines = fresh->slice(0, whole);
      reading.cursor.pass(lines);
      renew_grace(index);
      if (reading.begun.empty()) return lines;
      return Bytes{std::exchange(reading.begun, {}).append(lines)};
    }
    const bool may_grow = generation.state == State::renamed && fresh && in_grace(index);
    if (generation.state == State::live || may_grow) return {};
    Bytes last = finish(reading, fresh);
    if (index + 1 == readings_.size() && !finished_newest_) {
      finished_newest_ = position_of(reading);
      finished_newest_->is_finished = true;
    }
    readings_.erase(readings_.begin() + static_cast<std::ptrdiff_t>(index));
    return last;
  }

  // While a new file is empty, its writer may not have gone over to it, however long that takes.
  void renew_grace(std::size_t grown) {
    if (readings_.size() == 1 && !readings_[0].grace_ends) return;
    const TimePoint end = later(clock_.now(), options_.grace);
    if (readings_[grown].grace_ends) readings_[grown].grace_ends = end;
    for (std::size_t older = 0; older < grown; ++older) {
      if (!readings_[older].grace_ends) readings_[older].grace_ends = end;
    }
  }

  [[nodiscard]] bool in_grace(std::size_t index) const {
    const std::optional<TimePoint>& end = readings_[index].grace_ends;
    return readings_.size() - index <= most_read_at_once && (!end || clock_.now() < *end);
  }

  /// Reports what a generation has lost, and returns what ends its last line.
  Bytes finish(const Reading& reading, const std::optional<Bytes>& rest) {
    const Generation& generation = reading.cursor.generation();
    const std::uint64_t unread = generation.seen_after(reading.cursor.offset() + (rest ? rest->size() : 0));
    std::string line = reading.begun + std::string{rest.value_or(Bytes{})};
    if (unread > 0 || !generation.file()) {
      lose(unread + line.size(), cause_of_loss(generation));
      line.clear();
    } else if (generation.state == State::copied && line.size() < longest_followed_line) {
      begun_ = std::move(line);  // its writer knows nothing of the copy, and goes on with the line
      return {};
    }
    return line.empty() && !reading.cursor.within_line() ? Bytes{} : Bytes{line + '\n'};
  }

  static const char* cause_of_loss(const Generation& generation) {
    if (generation.state == State::erased) return "it was truncated, and no copy of it was found";
    if (!generation.file()) return "a rotated file was deleted or moved away before it could be opened";
    if (generation.state == State::copied) return "it was written to between its copy and its truncation";
    return "a rotated file was truncated";
  }

  void lose(std::uint64_t bytes, const char* cause) {
    const std::string what =
        bytes > 0 ? "has lost at least " + std::to_string(bytes) + " bytes of " : "may have lost lines of ";
    losses_.push_back({"file::follow " + what + path_ + ": " + cause, bytes});
  }

  /// Begins to read the next generation, if there is one.
  bool admit() {
    std::shared_ptr<Generation> next = trail_.oldest();
    if (!next || (!next->file() && !gives_up_opening(*next))) return false;
    stuck_since_.reset();
    trail_.drop_oldest();
    finished_newest_.reset();
    if (next->file() && next->state != State::live) next->measure();
    if (next->head_time == Duration::zero()) next->head_time = newest_time_;  // it was never opened
    newest_time_ = next->head_time;
    readings_.push_back({FileCursor{std::move(next)}, std::exchange(begun_, {})});
    return true;
  }

  bool gives_up_opening(const Generation& generation) {
    const TrackedFile& source = *generation.source;
    if (generation.state == State::live && !source.refusal) return false;
    if (source.gone()) return generation.state != State::live;
    if (!stuck_since_) stuck_since_ = clock_.now();
    if (clock_.now() - *stuck_since_ < patience_to_open) return false;
    if (source.refusal) std::rethrow_exception(source.refusal);
    return true;
  }

  std::string path_;
  file::FollowOptions options_;
  const Clock& clock_;
  Bytes::Buffer buffer_{followed_chunk};
  std::vector<Reading> readings_;
  std::string begun_;                                  // for the next reading
  std::optional<GenerationPosition> finished_newest_;  // which tells a restored run what comes next
  Duration newest_time_{};
  std::optional<TimePoint> stuck_since_;
  std::vector<file::Loss> losses_;  // until the lock is let go
  FileTrail trail_;
};

/// Reads a named pipe or a terminal, from one writer after another.
class PipeFollower final : public BlockingReader {
 public:
  PipeFollower(OpenFile pipe, Duration every) : pipe_(std::move(pipe)), every_(every) {}

  Result read() override {
    for (;;) {
      const std::span room = buffer_.room();
      const std::optional<std::size_t> count = pipe_.read(room);
      if (!count && !pipe_.ready(Direction::in)) return FileWait{pipe_.descriptor(), Direction::in};
      if (!count) continue;
      if (*count == 0) return await_writer();

      const std::string_view fresh{room.data(), *count};
      begun_.append(fresh);
      if (fresh.find('\n') == std::string_view::npos && begun_.size() < longest_followed_line) continue;
      Bytes lines = Bytes::copy_of(std::string_view{begun_}.substr(0, whole_lines_in(begun_)));
      begun_.erase(0, lines.size());
      return lines;
    }
  }

 private:
  // A pipe whose writers have all gone is always ready, so it can only be looked at now and then.
  FileWait await_writer() {
    const std::optional<FileId> present = id_of(pipe_.path());
    if (present && *present != pipe_.id()) pipe_ = OpenFile{pipe_.path(), O_RDONLY};
    return {.pause = every_};
  }

  OpenFile pipe_;
  Duration every_;
  Bytes::Buffer buffer_{followed_chunk};
  std::string begun_;
};

/// Opens the path as it is made, inside `run`. A failure to do so is kept for the first demand.
class PathFollower final : public BlockingReader {
 public:
  PathFollower(std::string path, file::FollowOptions options, const Clock& clock, FollowPosition saved)
      : path_(std::move(path)), options_(std::move(options)), clock_(clock), saved_(std::move(saved)) {
    try {
      open();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
  }

  Result read() override {
    if (failure_) std::rethrow_exception(failure_);
    if (!follower_) open();
    return follower_ ? follower_->read() : FileWait{};
  }

  std::any position() override { return follower_ ? follower_->position() : std::any{}; }

 private:
  void open() {
    OpenFile file = OpenFile::unless_busy(path_, O_RDONLY);
    if (!file) return;
    if (file.regular()) {
      follower_ = std::make_unique<RotationFollower>(std::move(file), options_, clock_, saved_);
    } else {
      follower_ = std::make_unique<PipeFollower>(std::move(file), options_.every);
    }
  }

  std::string path_;
  file::FollowOptions options_;
  const Clock& clock_;
  FollowPosition saved_;
  std::unique_ptr<BlockingReader> follower_;
  std::exception_ptr failure_;
};

}  // namespace

Readable<FollowPosition> file_follower(const file::Path& path, const file::FollowOptions& options) {
  require(options.every > Duration::zero(), "file::follow needs `every` above zero");
  require(options.grace >= Duration::zero(), "file::follow needs a grace that is not negative");
  const auto open = [name = path.string(), options](Engine& engine, const FollowPosition& saved) {
    return read_ahead(std::make_unique<PathFollower>(name, options, engine.clock(), saved));
  };
  return {open, path};
}

}  // namespace penstock::detail
