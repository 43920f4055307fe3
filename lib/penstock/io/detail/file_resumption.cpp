#include <penstock/io/detail/file_resumption.hpp>

namespace penstock::detail {

Resumption::Resumption(FileTrail& trail, Duration since) : trail_(trail), live_(trail.oldest()) {
  for (FileBeside& file : files_beside(trail.real_path(), since)) {
    if (live_->file() && live_->file().id() == file.id) continue;
    FileNames::Tracked source = trail.track(file.name);
    source->compressed = file.is_compressed;
    candidates_.push_back({std::move(file), std::move(source)});
  }
}

// The rotated files come before the live one, which may begin with the same lines, such as a header.
std::shared_ptr<Generation> Resumption::find(const GenerationPosition& saved) {
  last_found_.reset();
  if (saved.head.bytes.empty() && saved.tail.bytes.empty()) return nullptr;
  const auto is_recent = [&](const FileBeside& file) { return file.modified >= saved.head_time; };
  const auto has_all = [&](const OpenFile& file) { return saved.head.is_in(file) && saved.tail.is_in(file); };

  FileNames::Tracked source =
      take([&](const FileBeside& file) { return file.id.inode == saved.inode; }, has_all);
  if (!source) {
    source = take([&](const FileBeside& file) { return file.is_numbered && is_recent(file); },
                  [&](const OpenFile& file) { return has_all(file) && !is_backup(file); });
  }
  if (!source && live_ && live_->file() && has_all(live_->file())) {
    trail_.drop_oldest();
    return std::exchange(live_, nullptr);
  }
  if (!source && !saved.head.bytes.empty()) {  // a copy may lack the last lines that were read
    source =
        take(is_recent, [&](const OpenFile& file) { return saved.head.is_in(file) && !is_backup(file); });
  }

  Generation::State fate = fate_of(saved);
  if (!source && fate == Generation::State::copied) fate = Generation::State::erased;
  return std::make_shared<Generation>(
      Generation{source ? std::move(source) : lost_file(), fate, saved.head, saved.head_time, saved.size});
}

void Resumption::queue_files_after(const GenerationPosition& newest) {
  if (!live_) return;
  for (std::size_t index = candidates_.size(); index-- > 0;) {
    const auto& [file, source, is_taken] = candidates_[index];
    const bool is_later = last_found_ ? index > *last_found_ : file.modified > newest.head_time;
    const bool was_empty_then = newest.head.bytes.empty() && file.id.inode == newest.inode;
    const bool is_unread = !is_taken && ((is_later && file.is_numbered) || was_empty_then);
    if (file.is_before_a_gap && (is_unread || index == last_found_))
      trail_.put_first(lost_file(), Generation::State::renamed);
    if (!is_unread) continue;
    if (!file.is_compressed) trail_.open(*source);
    if (source->file && is_backup(source->file)) continue;
    source->file = OpenFile{};  // the trail knows how many it can keep open
    trail_.put_first(source, fate_of(newest));
  }
}

FileNames::Tracked Resumption::take(const std::function<bool(const FileBeside&)>& may_be,
                                    const std::function<bool(const OpenFile&)>& holds) {
  for (std::size_t index = 0; index < candidates_.size(); ++index) {
    auto& [file, source, is_taken] = candidates_[index];
    if (is_taken || !may_be(file)) continue;
    trail_.open(*source);
    if (source->file && holds(source->file)) {
      is_taken = true;
      last_found_ = index;
      return source;
    }
    source->file = OpenFile{};
  }
  return nullptr;
}

bool Resumption::is_backup(const OpenFile& file) const {
  return live_ && live_->file() && continues(live_->file(), file);
}

Generation::State Resumption::fate_of(const GenerationPosition& saved) const {
  const bool is_same_file = live_ && live_->file() && live_->file().id().inode == saved.inode;
  return is_same_file ? Generation::State::copied : Generation::State::renamed;
}

}  // namespace penstock::detail
