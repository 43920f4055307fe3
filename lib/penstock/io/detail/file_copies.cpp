#include <penstock/io/detail/file_copies.hpp>

#include <penstock/io/detail/file_rotations.hpp>
#include <penstock/io/io_error.hpp>

#include <algorithm>
#include <ranges>
#include <vector>

namespace penstock::detail {
namespace {

constexpr std::size_t most_copies = 16;
constexpr std::chrono::seconds copy_to_truncation{10};

std::string_view without_folder(std::string_view name) { return name.substr(name.rfind('/') + 1); }

}  // namespace

FileCopies::FileCopies(std::filesystem::path live)
    : live_(std::move(live)), name_(live_.filename()), stem_(live_.stem()) {}

bool FileCopies::may_have(const std::string& name) const { return without_folder(name).starts_with(stem_); }

bool FileCopies::has(const FileNames::Tracked& source) const {
  return std::ranges::find(copies_, source, &Copy::source) != copies_.end();
}

FileNames::Tracked FileCopies::apply(const DirectoryEvent& event, FileNames& names, bool blind) {
  if (event.kind == DirectoryEvent::closed) note_close(event.name);
  if (event.name == name_ + ".tmp" && event.kind == DirectoryEvent::moved_to) copying_a_renamed_file_ = true;
  if (event.name == name_ + ".tmp" && event.kind == DirectoryEvent::deleted) {
    const FileNames::Tracked original = names.find(event.name);
    if (std::exchange(copying_a_renamed_file_, false) && original && !copies_.empty()) {
      names.apply(event);
      names.pass_on(original, copies_.back().source);
    }
  }
  if (event.kind != DirectoryEvent::created || event.name == name_ || !may_have(event.name)) return nullptr;
  copies_.push_back({names.track(event.name), blind});
  return copies_.back().source;
}

void FileCopies::note_close(const std::string& name) {
  for (Copy& copy : copies_) {
    if (copy.closed) continue;
    if (name == name_) copy.original_closed = true;
    if (name != copy.source->name) continue;
    copy.closed = std::chrono::steady_clock::now();
    copy.by_rotation =
        copy.original_closed && !copying_a_renamed_file_ && is_numbered_after(without_folder(name), name_);
  }
}

std::optional<FileCopies::Copy> FileCopies::take_rotated() {
  const auto found = std::ranges::find_if(copies_, &Copy::by_rotation);
  if (found == copies_.end()) return std::nullopt;
  Copy copy = std::move(*found);
  copies_.erase(found);
  return copy;
}

void FileCopies::put_back(Copy copy) {
  copy.by_rotation = false;
  copies_.push_back(std::move(copy));
}

FileNames::Tracked FileCopies::take_copy_of(const Generation& generation) {
  for (auto copy = copies_.end(); copy != copies_.begin();) {
    FileNames::Tracked source = (--copy)->source;
    if (!source->file || !generation.begins_as(source->file)) continue;
    copies_.erase(copy);
    return source;
  }
  return search_for(generation);
}

// For a copy that no event has told of, as on a network file system.
FileNames::Tracked FileCopies::search_for(const Generation& generation) const {
  if (generation.head.bytes.empty()) return nullptr;
  const std::vector<FileBeside> recent = files_beside(live_, generation.head_time);
  for (const FileBeside& candidate : std::views::reverse(recent)) {
    if (candidate.id == generation.file().id()) continue;
    const std::filesystem::path path = live_.parent_path() / candidate.name;
    for (const std::filesystem::path& name : {path, std::filesystem::path{path} += ".gz"}) {
      try {
        OpenFile file = open_rotated(name, name.extension() == ".gz");
        if (generation.begins_as(file)) return std::make_shared<TrackedFile>(TrackedFile{std::move(file)});
        break;
      } catch (const IoError&) {  // it may have been compressed since it was listed
      }
    }
  }
  return nullptr;
}

void FileCopies::forget_old() {
  if (copies_.empty()) return;
  const TimePoint old = std::chrono::steady_clock::now() - copy_to_truncation;
  std::erase_if(copies_, [&](const Copy& copy) {
    const bool removed = copy.source->name.empty() && !copy.closed;  // and its close will not be told
    return !copy.by_rotation && (removed || (copy.closed && *copy.closed < old));
  });
  while (copies_.size() > most_copies && !copies_.front().by_rotation) copies_.pop_front();
}

}  // namespace penstock::detail
