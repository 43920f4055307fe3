#include <penstock/connect/detail/kafka_state_folder.hpp>

#include <penstock/durable/detail/folder.hpp>
#include <penstock/io/io_error.hpp>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <functional>
#include <utility>

namespace penstock::detail {
namespace {

constexpr std::string_view metadata_prefix = "penstock:";

/// 0, which no owner has, if it is no number.
std::uint64_t number_in(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return end == text.data() + text.size() ? number : 0;
}

/// A group may have any name, unlike a topic or a file.
std::string as_file_name(const std::string& group) {
  std::string name;
  for (const char c : group) name += c == '/' ? "%2F" : c == '%' ? "%25" : std::string{c};
  return name;
}

/// Copies the save in a folder that another process may still have, and that replaces its save in one step.
/// Returns false if there is none.
bool copy_save(const std::filesystem::path& from, const std::filesystem::path& to) {
  const std::string name = "save";  // as `SaveStore` has it
  const std::string unfinished = name + ".copy";
  const std::unique_ptr<Folder> folder = Folder::lock(to);
  // Not std::filesystem::copy_file, which takes the size from the name and may then open a newer file.
  std::ifstream save{from / name, std::ios::binary};
  if (!save && errno == ENOENT) return false;
  if (!save) throw IoError{"cannot open " + (from / name).string(), errno};
  std::ofstream copy{to / unfinished, std::ios::binary};
  if (!(copy << save.rdbuf() << std::flush)) throw IoError{"cannot copy a save to " + to.string(), errno};
  folder->open(unfinished)->sync();
  folder->rename(unfinished, name);
  folder->sync();
  return true;
}

}  // namespace

KafkaStateFolder::KafkaStateFolder(const std::string& folder, const std::string& group,
                                   const std::string& partition, const std::string& committed)
    : parent_(std::filesystem::path{folder} / (as_file_name(group) + '@' + partition)) {
  std::filesystem::create_directories(parent_);
  for (const auto& entry : std::filesystem::directory_iterator{parent_}) {
    if (const auto number = number_in(entry.path().filename().string())) earlier_.push_back(number);
  }
  std::ranges::sort(earlier_, std::greater{});

  const bool is_named = committed.starts_with(metadata_prefix);
  const std::uint64_t named = is_named ? number_in(committed.substr(metadata_prefix.size())) : 0;
  if (is_named && std::ranges::count(earlier_, named) == 0) {
    throw Error{"the state of the partition " + partition + " should be in " + path_of(named).string() +
                ", which is not there (do all members of the group share that folder? to start afresh, use a "
                "new group)"};
  }

  number_ = earlier_.empty() ? 1 : earlier_.front() + 1;
  while (!std::filesystem::create_directory(path())) ++number_;

  // With no name to go by, as after a crash before the first commit, any save will do: each has its offset.
  for (const std::uint64_t last_owner : is_named ? std::vector{named} : earlier_) {
    if (copy_save(path_of(last_owner), path())) break;
  }
}

std::string KafkaStateFolder::metadata() const {
  return std::string{metadata_prefix} + std::to_string(number_);
}

void KafkaStateFolder::remove_earlier() {
  std::error_code ignored;  // the next owner tries again
  for (const std::uint64_t number : std::exchange(earlier_, {}))
    std::filesystem::remove_all(path_of(number), ignored);
}

}  // namespace penstock::detail
