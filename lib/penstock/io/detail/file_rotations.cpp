#include <penstock/io/detail/file_rotations.hpp>

#include <algorithm>
#include <optional>
#include <set>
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

/// A rotated file's place in a row of numbers, where the next newer file has the next higher place. Short
/// numbers count down to the live file, and so are negative. Padded ones count up. A date has no place.
std::optional<std::int64_t> place_of(const FileBeside& file, const std::filesystem::path& live) {
  if (!file.is_numbered) return std::nullopt;
  const std::filesystem::path path{file.name};
  const std::string name = file.is_compressed ? path.stem() : path.filename();
  const std::string own = live.filename();
  const std::size_t from = (is_numbered_after(name, own) ? own : live.stem().string()).size() + 1;
  const std::string digits = name.substr(from, name.size() - own.size() - 1);
  if (digits.empty() || digits.size() > 18 || digits.find_first_not_of("0123456789") != std::string::npos)
    return std::nullopt;
  if (digits[0] != '0' && digits.size() <= 3) return -std::stoll(digits);
  if (digits.starts_with("00") && digits.size() >= 5) return std::stoll(digits);
  return std::nullopt;
}

void find_gaps(std::vector<FileBeside>& files, const std::filesystem::path& live) {
  std::set<std::int64_t> places{0};  // the live file's, for those that count down
  for (const FileBeside& file : files) places.insert(place_of(file, live).value_or(0));
  for (FileBeside& file : files) {
    const std::optional<std::int64_t> place = place_of(file, live);
    file.is_before_a_gap = place && *place != 0 && *place < *places.rbegin() && !places.contains(*place + 1);
  }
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
  find_gaps(files, live);
  return files;
}

}  // namespace penstock::detail
