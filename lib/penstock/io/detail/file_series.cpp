#include <penstock/io/detail/file_series.hpp>

#include <penstock/core/log.hpp>
#include <penstock/io/detail/file_note.hpp>
#include <penstock/io/io_error.hpp>

#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

namespace penstock::detail {
namespace {

constexpr std::size_t series_digits = 6;
constexpr std::uint64_t least_date = 100'000;  // such as 240530; a smaller number begins with a 0

/// Calls `use` with the note of a full file. False if that cannot be opened.
bool with_series_note(const std::filesystem::path& full, auto use) try {
  const OpenFile file{full, O_RDONLY | O_NOFOLLOW};
  FileNote note{file, "rotated"};
  return use(note);
} catch (const IoError&) {
  return false;
}

// A copy of a file may have its attributes, but it has another name.
bool is_in_series(const std::filesystem::path& full) {
  return with_series_note(full, [&](const FileNote& note) { return note.read() == full.filename(); });
}

void add_to_series(const std::filesystem::path& full) {
  if (with_series_note(full, [&](FileNote& note) { return note.write(full.filename().string()); })) return;
  log_message("file::rotate cannot mark " + full.string() + " as its own, and so will never delete it");
}

void leave_series(const std::filesystem::path& file) {
  with_series_note(file, [](FileNote& note) {
    if (!note.read().empty()) note.remove();
    return true;
  });
}

void delete_from_series(const std::filesystem::path& full) {
  with_series_note(full, [&](FileNote& note) {
    if (note.read() != full.filename()) return false;
    std::filesystem::remove(full);
    note.remove();
    return true;
  });
}

}  // namespace

FileSeries::FileSeries(std::filesystem::path live, std::optional<std::size_t> keep)
    : live_(std::move(live)), keep_(keep) {
  list();
}

std::filesystem::path FileSeries::numbered(std::uint64_t number) const {
  std::string digits = std::to_string(number);
  digits.insert(0, series_digits - std::min(series_digits, digits.size()), '0');
  return live_.parent_path() / (live_.stem().string() + '.' + digits + live_.extension().string());
}

// The count goes on after files that have lost their note, to keep the order. It does not go on after
// another program's dated files, since it would take that program's next name.
std::vector<std::uint64_t> FileSeries::list() {
  const std::string prefix = live_.stem().string() + '.';
  const std::string extension = live_.extension();
  std::vector<std::uint64_t> numbers;
  kept_.clear();
  for (const auto& entry : std::filesystem::directory_iterator{live_.parent_path()}) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(prefix)) continue;
    std::uint64_t number = 0;
    const char* const digits = name.data() + prefix.size();
    const char* const rest = std::from_chars(digits, name.data() + name.size(), number).ptr;
    if (static_cast<std::size_t>(rest - digits) < series_digits || rest != extension) continue;

    const bool is_own = (keep_ || number >= least_date) && is_in_series(entry.path());
    if (is_own || number < least_date) numbers.push_back(number);
    if (is_own && keep_) kept_.push_back(number);
  }
  std::ranges::sort(kept_);
  std::ranges::sort(numbers);
  last_ = numbers.empty() ? 0 : numbers.back();
  return numbers;
}

void FileSeries::retire() {
  std::filesystem::path full = numbered(++last_);
  while (std::filesystem::exists(std::filesystem::symlink_status(full))) full = numbered(++last_);
  std::filesystem::rename(live_, full);
  add_to_series(full);
  if (keep_) kept_.push_back(last_);
}

void FileSeries::prune(std::span<const std::uint64_t> spared) {
  for (auto oldest = kept_.begin(); keep_ && std::cmp_greater(kept_.end() - oldest, *keep_);) {
    if (std::ranges::find(spared, *oldest) != spared.end()) {
      ++oldest;
    } else {
      delete_from_series(numbered(*oldest));
      oldest = kept_.erase(oldest);
    }
  }
}

// The rename comes last, so that the next run can do the rest if this one is killed.
void FileSeries::go_back(std::uint64_t last, const Excerpt& tail) {
  std::vector<std::uint64_t> since = list();
  std::erase_if(since, [last](std::uint64_t number) { return number <= last; });
  if (!since.empty() && tail.is_in(OpenFile{numbered(since.front()), O_RDONLY})) {
    for (; since.size() > 1; since.pop_back()) {
      leave_series(numbered(since.back()));
      std::filesystem::remove(numbered(since.back()));
    }
    std::filesystem::rename(numbered(since.front()), live_);
    leave_series(live_);
    list();
  }
  last_ = std::max(last_, last);
}

}  // namespace penstock::detail
