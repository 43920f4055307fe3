#include <penstock/io/detail/file_trail.hpp>

#include <penstock/core/log.hpp>
#include <penstock/io/io_error.hpp>

#include <sys/resource.h>

#include <algorithm>

namespace penstock::detail {
namespace {

// A new descriptor has the lowest number that is free, so that tells how many are in use.
void close_if_descriptors_are_scarce(TrackedFile& tracked) {
  rlimit limit{};
  if (!tracked.file || tracked.name.empty() || ::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  if (static_cast<rlim_t>(tracked.file.descriptor()) > limit.rlim_cur / 2) tracked.file = OpenFile{};
}

}  // namespace

FileTrail::FileTrail(const std::string& path, OpenFile first, Duration every)
    : path_(std::filesystem::absolute(path)) {
  watch_path();
  watch_.take();
  auto source = id_of(path_) == first.id() ? names_.track(name_) : lost_file();
  source->file = std::move(first);
  live_ = waiting_.emplace_back(std::make_shared<Generation>(Generation{std::move(source)}));
  live_->measure();
  watch_.start(every, [this](bool due) { look_unasked(due); });
}

void FileTrail::look_unasked(bool due) noexcept {
  const std::lock_guard lock{mutex_};
  try {
    if (take_events() || due) look();
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void FileTrail::look() {
  if (failure_) std::rethrow_exception(failure_);
  take_events();
  notice_replacement();
  open_new_files();
  notice_truncation();
  copies_.forget_old();
  if (!live_->file()) return;
  // The sooner the head is known, the surer it is that a copy can be recognized by it.
  if (live_->head.bytes.empty()) watch_.watch_for_write(path_);
  live_->measure();
}

std::shared_ptr<Generation> FileTrail::oldest() {
  if (waiting_.empty()) return nullptr;
  open(*waiting_.front()->source);
  return waiting_.front();
}

// Names

// A symbolic link stays as it is, and the file that it leads to is rotated.
void FileTrail::watch_path() {
  std::error_code missing;
  std::filesystem::path real = std::filesystem::canonical(path_, missing);
  if (missing) real = path_;
  const bool elsewhere = real.parent_path() != real_path_.parent_path();
  if (elsewhere) names_.clear();
  if (real != real_path_) copies_ = FileCopies{real};
  real_path_ = real;
  name_ = real.filename();
  const std::error_code refusal = watch_.watch(real.parent_path());
  if (!refusal || !elsewhere) return;
  log_message("file::follow cannot watch " + real.parent_path().string() + " (" + refusal.message() +
              "), and so will miss a file that is rotated in and out between two looks");
}

// Returns whether any was of interest.
bool FileTrail::take_events() {
  bool any = false;
  for (const DirectoryEvent& event : watch_.take()) any = apply(event) || any;
  return any;
}

bool FileTrail::apply(const DirectoryEvent& event) {
  const bool named = event.kind == DirectoryEvent::created || event.kind == DirectoryEvent::moved_to;
  if (named && event.name == opening_) opened_another_ = true;
  // A look may have found the file a moment before its event was there.
  if (named && event.name == name_ && live_->source->name == name_) {
    if (event.kind == DirectoryEvent::created) return true;
    if (live_->file() && id_of(path_) == live_->file().id()) return true;
  }

  if (auto copy = copies_.apply(event, names_, live_->head.bytes.empty())) unopened_.push_back(copy);
  names_.apply(event);
  if (event.kind == DirectoryEvent::overflowed) insert_before_live(lost_file());
  if (named && event.name == name_ && live_->source->name != name_) {
    succeed(names_.track(name_), State::renamed);
  }
  return event.name.empty() || copies_.may_have(event.name);
}

// logrotate makes a file first and gives it its owner next, so one that is refused is tried again.
void FileTrail::open_new_files() {
  std::vector<std::weak_ptr<TrackedFile>> refused;
  while (!unopened_.empty()) {
    for (const auto& entry : std::exchange(unopened_, {})) {
      const FileNames::Tracked tracked = entry.lock();
      if (!tracked || tracked->file) continue;
      open(*tracked);
      if (!tracked->file && !tracked->deleted) refused.push_back(tracked);
      const bool needed_now = tracked == live_->source || copies_.has(tracked);
      if (!needed_now) close_if_descriptors_are_scarce(*tracked);
    }
  }
  unopened_ = std::move(refused);
}

// The name that is known may be out of date. The events that follow the open tell whether it was.
void FileTrail::open(TrackedFile& tracked) {
  while (!tracked.file && !tracked.name.empty()) {
    opening_ = tracked.name;
    opened_another_ = false;
    OpenFile file;
    tracked.refusal = nullptr;
    try {
      file = open_rotated(real_path_.parent_path() / opening_, tracked.compressed);
    } catch (const IoError& error) {
      if (error.code != std::errc::no_such_file_or_directory) tracked.refusal = std::current_exception();
    }
    take_events();
    if (!opened_another_) tracked.file = std::move(file);
    if (!opened_another_ && tracked.name == opening_) break;
  }
  opening_.clear();
}

// No event tells of a symbolic link that leads elsewhere now, or of a rename by another machine.
void FileTrail::notice_replacement() {
  const std::optional<FileId> present = id_of(path_);
  const std::shared_ptr<Generation> known = live_;
  if (!present || (known->file() ? *present == known->file().id() : known->source->name == name_)) return;
  take_events();
  if (live_ != known || id_of(path_) != present) return;
  watch_path();
  succeed(names_.track(name_), State::renamed);
}

// Truncation

void FileTrail::notice_truncation() {
  adopt_rotated_copies();
  if (!live_->file()) return;
  const std::uint64_t size = live_->file().size();
  if (!live_->truncated()) {
    if (size < live_->size) live_->trimmed += std::exchange(live_->size, size) - size;
    return;
  }
  // The copy came before the truncation, so its events are there by now.
  take_events();
  open_new_files();
  adopt_rotated_copies();
  if (live_->file() && live_->truncated()) cut(copies_.take_copy_of(*live_));
}

void FileTrail::adopt_rotated_copies() {
  while (live_->file()) {
    std::optional<FileCopies::Copy> copy = copies_.take_rotated();
    if (!copy) return;
    adopt(std::move(*copy));
  }
}

// Several rotations may have passed since the last look. The first copy is then of the live generation,
// and each further one is of a generation that was never seen.
void FileTrail::adopt(FileCopies::Copy copy) {
  const OpenFile& file = copy.source->file;
  const bool has_head = !live_->head.bytes.empty();
  if (has_head && (live_->truncated() || live_->file().size() < live_->size)) {
    if (!file || live_->begins_as(file)) return cut(copy.source);
    cut(copies_.take_copy_of(*live_));
  }
  if (file && continues(live_->file(), file)) return copies_.put_back(std::move(copy));
  if (live_->head.bytes.empty()) return cut(copy.source);
  if (copy.blind) insert_before_live(copy.source);
}

// The queue

void FileTrail::succeed(FileNames::Tracked successor, State fate) {
  if (!successor->file) unopened_.push_back(successor);
  live_->state = fate;
  if (live_waits()) close_if_descriptors_are_scarce(*live_->source);
  merge_gone();
  live_ = waiting_.emplace_back(std::make_shared<Generation>(Generation{std::move(successor)}));
}

// The live file goes on as a new generation. The old one is in `copy`, if that is not null.
void FileTrail::cut(FileNames::Tracked copy) {
  const State fate = copy ? State::copied : State::erased;
  live_->head.bytes.clear();  // the copy's may be shorter
  succeed(std::exchange(live_->source, copy ? std::move(copy) : lost_file()), fate);
}

// One that is compressed is not expanded before its turn.
void FileTrail::put_first(FileNames::Tracked source, State state) {
  if (!source->compressed) unopened_.push_back(source);
  waiting_.push_front(std::make_shared<Generation>(Generation{std::move(source), state}));
}

void FileTrail::insert_before_live(FileNames::Tracked source) {
  waiting_.insert(waiting_.end() - (live_waits() ? 1 : 0),
                  std::make_shared<Generation>(Generation{std::move(source), State::renamed}));
}

// Behind a consumer that never comes back, the queue grows only with the files that still exist.
void FileTrail::merge_gone() {
  if (waiting_.size() < merge_at_) return;
  for (auto& generation : std::exchange(waiting_, {})) {
    if (!waiting_.empty() && waiting_.back()->source->gone() && generation->source->gone()) {
      waiting_.back()->size += generation->seen_after(0);
    } else {
      waiting_.push_back(std::move(generation));
    }
  }
  merge_at_ = 2 * waiting_.size() + 64;
}

}  // namespace penstock::detail
