#include <penstock/io/detail/file_names.hpp>

#include <penstock/io/io_error.hpp>

#include <fcntl.h>
#include <zlib.h>

#include <array>
#include <cerrno>

namespace penstock::detail {

OpenFile open_rotated(const std::filesystem::path& path, bool compressed) {
  OpenFile file{path, O_RDONLY};
  if (!file.regular())
    throw IoError{"cannot follow " + path.string() + ", which is no longer a file", EINVAL};
  if (!compressed) return file;

  const std::unique_ptr<gzFile_s, int (*)(gzFile)> gzip{::gzopen(path.c_str(), "rbe"), ::gzclose};
  if (!gzip) throw IoError{"cannot open " + path.string(), errno};
  OpenFile expanded{std::filesystem::temp_directory_path(), O_TMPFILE | O_RDWR};
  std::string room(std::size_t{64} * 1024, '\0');
  for (int length = 0;
       (length = ::gzread(gzip.get(), room.data(), static_cast<unsigned>(room.size()))) > 0;) {
    std::string_view rest{room.data(), static_cast<std::size_t>(length)};
    while (!rest.empty()) rest.remove_prefix(expanded.write(rest));
  }
  int result = Z_OK;
  ::gzerror(gzip.get(), &result);
  if (result != Z_OK) throw IoError{"cannot expand " + path.string(), EBADMSG};
  const struct stat status = file.status();
  const std::array times{status.st_atim, status.st_mtim};
  ::futimens(expanded.descriptor(), times.data());
  return expanded;
}

FileNames::Tracked FileNames::track(const std::string& name) {
  if (names_.size() + moving_.size() >= sweep_at_) {
    const auto forgotten = [](const auto& entry) { return entry.second.expired(); };
    std::erase_if(names_, forgotten);
    std::erase_if(moving_, forgotten);
    sweep_at_ = 2 * (names_.size() + moving_.size()) + 16;
  }
  auto tracked = std::make_shared<TrackedFile>();
  give(name, tracked);
  return tracked;
}

FileNames::Tracked FileNames::find(const std::string& name) const {
  const auto found = names_.find(name);
  return found != names_.end() ? found->second.lock() : nullptr;
}

void FileNames::apply(const DirectoryEvent& event) {
  if (event.kind == DirectoryEvent::moved_from) {
    if (const Tracked leaving = take(event.name)) moving_[event.cookie] = leaving;
  } else if (event.kind == DirectoryEvent::moved_to) {
    const auto arriving = moving_.extract(event.cookie);
    give(event.name, arriving ? arriving.mapped().lock() : nullptr);
  } else if (event.kind == DirectoryEvent::deleted) {
    const Tracked deleted = find(event.name);
    give(event.name, nullptr);
    if (const Tracked gzip = find(event.name + ".gz"); deleted && gzip) {
      pass_on(deleted, gzip);
      deleted->compressed = true;
    }
  } else if (event.kind == DirectoryEvent::overflowed) {
    clear();
  }
}

void FileNames::pass_on(const Tracked& original, const Tracked& copy) {
  if (original->file || copy->name.empty()) return;
  give(std::string{copy->name}, original);
  original->deleted = false;
}

void FileNames::clear() {
  while (!names_.empty()) give(std::string{names_.begin()->first}, nullptr);
  moving_.clear();
}

void FileNames::give(const std::string& name, const Tracked& tracked) {
  if (const Tracked replaced = take(name)) replaced->deleted = true;
  if (!tracked) return;
  tracked->name = name;
  names_[name] = tracked;
}

FileNames::Tracked FileNames::take(const std::string& name) {
  const auto entry = names_.extract(name);
  Tracked tracked = entry ? entry.mapped().lock() : nullptr;
  if (tracked) tracked->name.clear();
  return tracked;
}

}  // namespace penstock::detail
