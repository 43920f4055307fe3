#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace penstock::detail {

/// Where one owner of a partition keeps its checkpoints: `FOLDER/GROUP@PARTITION/NUMBER`.
///
/// Each owner has a new number, begins with a copy of the last owner's save, and names its number in each
/// offset commit. So a member that has been thrown out of the group, and does not know it yet, writes only
/// where nobody will look: the group refuses its commits.
class KafkaStateFolder {
 public:
  /// `committed` is the metadata of the partition's last commit. It blocks.
  KafkaStateFolder(const std::string& folder, const std::string& group, const std::string& partition,
                   const std::string& committed);

  [[nodiscard]] std::string path() const { return path_of(number_); }
  /// What names it in a commit.
  [[nodiscard]] std::string metadata() const;
  /// For when the group has accepted such a commit.
  void remove_earlier();

 private:
  [[nodiscard]] std::filesystem::path path_of(std::uint64_t number) const {
    return parent_ / std::to_string(number);
  }

  std::filesystem::path parent_;
  std::vector<std::uint64_t> earlier_;  // the highest first
  std::uint64_t number_ = 0;
};

}  // namespace penstock::detail
