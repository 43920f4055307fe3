#include <penstock/io/detail/blocking_bytes.hpp>
#include <penstock/io/detail/open_file.hpp>
#include <penstock/io/file.hpp>

#include <fcntl.h>
#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <vector>

namespace penstock::detail {
namespace {

class FileReader final : public BlockingReader {
 public:
  /// Gives no file if it is busy.
  using Open = std::function<OpenFile()>;
  FileReader(Open open, std::size_t chunk_size) : open_(std::move(open)), buffer_(chunk_size) {}

  static OpenReader opener(Open open, std::size_t chunk_size) {
    return [open = std::move(open), chunk_size](Context& /*context*/) {
      return read_ahead(std::make_unique<FileReader>(open, chunk_size));
    };
  }

  Result read() override {
    if (!file_) file_ = open_();
    if (!file_) return FileWait{};
    // A named pipe that has had no writer yet is not ready, though a read would find its end.
    const auto count = file_.ready(Direction::in) ? file_.read(buffer_.room()) : std::nullopt;
    if (!count) return FileWait{file_.descriptor(), Direction::in};
    return buffer_.take(*count);
  }

 private:
  Open open_;
  Bytes::Buffer buffer_;
  OpenFile file_;
};

/// A name with its numbers padded to one width, so that they sort by value.
std::string sort_key(std::string_view name) {
  constexpr std::string_view digits = "0123456789";
  constexpr std::size_t width = 20;
  std::string key;
  while (!name.empty()) {
    const std::size_t number = std::min(name.find_first_not_of(digits), name.size());
    if (number > 0) key.append(width - std::min(number, width), '0');
    const std::size_t length = std::max<std::size_t>(number, 1);
    key.append(name.substr(0, length));
    name.remove_prefix(length);
  }
  return key;
}

class GlobReader final : public BlockingReader {
 public:
  GlobReader(std::string pattern, bool allow_none) : pattern_(std::move(pattern)), allow_none_(allow_none) {}

  Result read() override {
    if (next_ == 0) list();
    return next_ < matches_.size() ? Bytes{std::move(matches_[next_++].second)} : Bytes{};
  }

 private:
  void list() {
    // A directory that cannot be read may hold matches, so it is a failure.
    static thread_local int cause = 0;
    const auto on_error = [](const char* /*directory*/, int error) {
      return static_cast<int>((cause = error) != ENOENT && error != ENOTDIR);
    };
    glob_t found{};
    const std::unique_ptr<glob_t, void (*)(glob_t*)> owner{&found, ::globfree};
    const int result = ::glob(pattern_.c_str(), GLOB_MARK | GLOB_NOSORT, on_error, &found);
    if (result == GLOB_NOSPACE) throw std::bad_alloc{};
    if (result == GLOB_ABORTED) throw IoError{"cannot list " + pattern_, cause};
    for (const std::string_view name : std::span{found.gl_pathv, found.gl_pathc}) {
      if (!name.ends_with('/')) matches_.emplace_back(sort_key(name), name);
    }
    if (matches_.empty() && !allow_none_) throw IoError{"cannot find " + pattern_, ENOENT};
    std::ranges::sort(matches_);
  }

  std::string pattern_;
  bool allow_none_;
  std::vector<std::pair<std::string, std::string>> matches_;  // each name after its key
  std::size_t next_ = 0;
};

}  // namespace

OpenReader file_reader(const file::Path& path, const file::ReadOptions& options) {
  require(options.chunk_size.value > 0 && options.chunk_size.value <= std::size_t{1} << 30,
          "file::read needs a chunk_size from 1 byte to 1 GB");
  const auto open = [name = path.string(), offset = options.offset.value] {
    OpenFile file = OpenFile::unless_busy(name, O_RDONLY);
    if (file && offset != 0) file.seek(offset);
    return file;
  };
  return FileReader::opener(open, options.chunk_size.value);
}

OpenReader standard_input_reader() {
  const auto open = [] { return OpenFile::inherited("standard input", STDIN_FILENO, Direction::in); };
  return FileReader::opener(open, file::ReadOptions{}.chunk_size.value);
}

OpenReader glob_reader(std::string pattern, const file::GlobOptions& options) {
  return [pattern = std::move(pattern), options](Context& /*context*/) {
    return read_ahead(std::make_unique<GlobReader>(pattern, options.allow_none));
  };
}

}  // namespace penstock::detail
