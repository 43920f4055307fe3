#pragma once

// Finds the rotated files of a log by their names and times, where no event has told of them.

#include <penstock/io/detail/open_file.hpp>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace penstock::detail {

/// Such as `app.log.1` or `app.log-20240530`, for `app.log`.
bool is_numbered_after(std::string_view name, const std::string& original);

struct FileBeside {
  std::string name;  ///< relative to the log's folder
  FileId id;
  Duration modified;
  bool is_compressed;
  bool is_numbered;              ///< as a rotated file of this log is
  bool is_before_a_gap = false;  ///< its number shows that the file rotated after it is missing
};

/// The files in the folder of `live`, and one level below, whose names begin as its does, and that were last
/// written no earlier than `since`. The oldest is first. `live` is a path with no symbolic link in it.
std::vector<FileBeside> files_beside(const std::filesystem::path& live, Duration since);

}  // namespace penstock::detail
