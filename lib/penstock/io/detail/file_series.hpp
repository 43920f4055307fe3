#pragma once

#include <penstock/io/detail/file_positions.hpp>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

namespace penstock::detail {

/// The full files of `file::rotate`: for `app.log`, `app.000001.log` and so on. Each has a `FileNote`
/// with its own name, and `keep` deletes no file without one.
class FileSeries {
 public:
  /// `live` is a path with no symbolic link in it.
  FileSeries(std::filesystem::path live, std::optional<std::size_t> keep);

  [[nodiscard]] const std::filesystem::path& live() const { return live_; }
  /// The number of the newest.
  [[nodiscard]] std::uint64_t last() const { return last_; }
  /// Renames the live file to the next name that is free.
  void retire();
  /// Deletes the oldest beyond `keep`, other than those that are `spared`.
  void prune(std::span<const std::uint64_t> spared);
  /// Undoes the rotations after number `last`, if the file that was live then, with that `tail`, is there.
  void go_back(std::uint64_t last, const Excerpt& tail);

 private:
  [[nodiscard]] std::filesystem::path numbered(std::uint64_t number) const;
  /// Returns the numbers that count, in order.
  std::vector<std::uint64_t> list();

  std::filesystem::path live_;
  std::optional<std::size_t> keep_;
  std::uint64_t last_ = 0;
  std::deque<std::uint64_t> kept_;  // from the oldest; only with `keep`
};

}  // namespace penstock::detail
