#include <penstock/io/detail/file_rotations.hpp>

#include <algorithm>
#include <tuple>

namespace penstock::detail {
namespace {

/// Calls `visit` for each entry of a directory, as far as that can be listed.
void for_each_entry(const std::filesystem::path& directory, auto visit) {
  std::error_code failed;
  for (std::filesystem::directory_iterator at{directory, failed}, end; !failed && at != end;
       at.increment(failed)) {
    visit(*at);
  }
}

/// Also such as `app.000001.log` or `app-2024-05-30.log`, but not `app-2.log`, which may be another log.
bool is_rotation_of(std::string name, const std::filesystem::path& live) {
  if (is_numbered_after(name, live.filename())) return true;
  const std::string stem = live.stem();
  const std::string extension = live.extension();
  if (!name.ends_with(extension)) return false;
  name.resize(name.size() - extension.size());
  constexpr std::size_t shortest_date = 6;
  return is_numbered_after(name, stem) &&
         (name[stem.size()] == '.' || name.size() > stem.size() + shortest_date);
}

/// Files may be rotated within one tick of the clock. Dates and padded numbers then count up, and short
/// numbers down, as logrotate's do.
auto age_of(const FileBeside& file, std::size_t common_length) {
  const std::string name = std::filesystem::path{file.name}.filename();
  std::string digits;
  std::ranges::copy_if(name.substr(common_length), std::back_inserter(digits),
                       [](char c) { return c >= '0' && c <= '9'; });
  constexpr std::size_t longest_count = 4;
  const int countdown = digits.size() <= longest_count ? std::stoi('0' + digits) : 0;
  return std::tuple{file.modified, -countdown, digits};
}

}  // namespace

bool is_numbered_after(std::string_view name, const std::string& original) {
  return name.starts_with(original) && name.find_first_of(".-_", original.size()) == original.size() &&
         name.find_first_not_of(".-_0123456789", original.size()) == std::string::npos;
}

std::vector<FileBeside> files_beside(const std::filesystem::path& live, Duration since) {
  const std::string stem = live.stem();
  std::vector<FileBeside> files;
  const auto consider = [&](const std::filesystem::path& path) {
    struct stat status {};
    if (path == live || !path.filename().string().starts_with(stem) || ::stat(path.c_str(), &status) != 0)
      return;
    if (!S_ISREG(status.st_mode) || time_modified(status) < since) return;
    const bool is_compressed = path.extension() == ".gz";
    const std::filesystem::path folder = path.parent_path();
    const std::filesystem::path plain_name = is_compressed ? path.stem() : path.filename();
    if (is_compressed && id_of(folder / plain_name)) return;  // gzip is still at work on it
    const bool is_of_another_log = folder != live.parent_path() && id_of(folder / live.filename());
    files.push_back({path.lexically_relative(live.parent_path()),
                     {status.st_dev, status.st_ino},
                     time_modified(status),
                     is_compressed,
                     !is_of_another_log && is_rotation_of(plain_name, live)});
  };
  for_each_entry(live.parent_path(), [&](const std::filesystem::directory_entry& entry) {
    std::error_code unknown;
    entry.is_directory(unknown) ? for_each_entry(entry.path(), consider) : consider(entry);
  });
  std::ranges::sort(files, {}, [&](const FileBeside& file) { return age_of(file, stem.size()); });
  return files;
}

}  // namespace penstock::detail
