#pragma once

#include <penstock/core/fifo.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>

namespace penstock::detail {

/// The full files of `file::rotate`: for `app.log`, `app.000001.log` and so on. Each has a `FileNote`
/// with its own name, and no file without one is ever deleted. The directory is listed only once.
class FileSeries {
 public:
  /// `live` is a path with no symbolic link in it.
  FileSeries(std::filesystem::path live, std::optional<std::size_t> keep);

  [[nodiscard]] const std::filesystem::path& live() const { return live_; }
  /// Renames the live file to the next name that is free, and deletes the oldest beyond `keep`.
  void retire();

 private:
  [[nodiscard]] std::filesystem::path numbered(std::uint64_t number) const;
  void list();

  std::filesystem::path live_;
  std::optional<std::size_t> keep_;
  std::uint64_t last_ = 0;
  Fifo<std::uint64_t> kept_;  // from the oldest; only with `keep`
};

}  // namespace penstock::detail
