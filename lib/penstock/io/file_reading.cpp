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
  using Open = std::function<OpenFile(const std::stop_token&)>;
  FileReader(Open open, std::size_t chunk_size) : open_(std::move(open)), buffer_(chunk_size) {}

  static OpenReader opener(Open open, std::size_t chunk_size) {
    return [open = std::move(open), chunk_size](Context& /*context*/) {
      return read_ahead(std::make_unique<FileReader>(open, chunk_size));
    };
  }

  std::optional<Bytes> read(const std::stop_token& stop) override {
    if (!file_) file_ = open_(stop);
    return buffer_.take(file_.read(buffer_.room(), stop));
  }

 private:
  Open open_;
  Bytes::Buffer buffer_;
  OpenFile file_;
};

/// It keeps no part of a line: that stays in the file, and is read again with its end.
class Follower final : public BlockingReader {
 public:
  Follower(std::string path, bool from_end) : path_(std::move(path)), from_end_(from_end) {}

  std::optional<Bytes> read(const std::stop_token& stop) override {
    if (!file_) open_first(stop);
    std::string_view fresh = read_fresh();
    if (!has_line(fresh)) {
      OpenFile successor = open_successor(stop);
      if (!successor) return std::nullopt;
      fresh = read_fresh();  // its writer may have added to the old file just before it went over
      if (!has_line(fresh)) return go_over(std::move(successor), fresh, stop);
    }
    const std::size_t last = fresh.rfind('\n');
    if (last != std::string_view::npos) fresh = fresh.substr(0, last + 1);
    pass(fresh);
    return Bytes::copy_of(fresh);
  }

 private:
  static constexpr std::size_t longest_line = std::size_t{1} << 20;
  static constexpr std::size_t longest_tail = 1024;

  static bool has_line(std::string_view bytes) {
    return bytes.size() >= longest_line || bytes.find('\n') != std::string_view::npos;
  }

  void open_first(const std::stop_token& stop) {
    file_ = OpenFile{path_, O_RDONLY, stop};
    if (!from_end_) return;
    const auto size = static_cast<std::uint64_t>(file_.status().st_size);
    offset_ = size - std::min<std::uint64_t>(size, longest_line);
    const std::string_view end = read_fresh().substr(0, size - offset_);
    pass(end.substr(0, end.rfind('\n') + 1));
  }

  /// What follows the offset. The bytes before it are read again in the same call: if they have
  /// changed, the file was truncated, even if it has since grown as long as it was.
  std::string_view read_fresh() {
    for (;;) {
      const std::span room = buffer_.room().first(tail_.size() + longest_line);
      const std::string_view bytes{room.data(), file_.read_at(room, offset_ - tail_.size())};
      if (bytes.starts_with(tail_)) return bytes.substr(tail_.size());
      rewind();
    }
  }

  void pass(std::string_view bytes) {
    offset_ += bytes.size();
    tail_.append(bytes.substr(bytes.size() - std::min(bytes.size(), longest_tail)));
    tail_.erase(0, tail_.size() - std::min(tail_.size(), longest_tail));
  }

  void rewind() {
    offset_ = 0;
    tail_.clear();
  }

  /// While a new file is empty, the writer may still be using the old one.
  OpenFile open_successor(const std::stop_token& stop) const {
    struct stat named {};
    if (::stat(path_.c_str(), &named) != 0 || named.st_size == 0) return {};
    const struct stat own = file_.status();
    if (named.st_dev == own.st_dev && named.st_ino == own.st_ino) return {};
    try {
      return {path_, O_RDONLY, stop};
    } catch (const IoError& error) {
      if (error.code == std::errc::no_such_file_or_directory) return {};
      throw;
    }
  }

  std::optional<Bytes> go_over(OpenFile successor, std::string_view rest, const std::stop_token& stop) {
    const bool within_line = !rest.empty() || (!tail_.empty() && tail_.back() != '\n');
    file_ = std::move(successor);
    rewind();
    return within_line ? Bytes{std::string{rest} + '\n'} : read(stop);
  }

  std::string path_;
  bool from_end_;
  OpenFile file_;
  Bytes::Buffer buffer_{longest_tail + longest_line};
  std::uint64_t offset_ = 0;
  std::string tail_;  // the last bytes before the offset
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

  std::optional<Bytes> read(const std::stop_token& /*stop*/) override {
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
  const auto open = [name = path.string(), offset = options.offset.value](const std::stop_token& stop) {
    OpenFile file{name, O_RDONLY, stop};
    if (offset != 0) file.seek(offset);
    return file;
  };
  return FileReader::opener(open, options.chunk_size.value);
}

OpenReader standard_input_reader() {
  const auto open = [](const std::stop_token& /*stop*/) { return OpenFile{"standard input", STDIN_FILENO}; };
  return FileReader::opener(open, file::ReadOptions{}.chunk_size.value);
}

OpenReader file_follower(const file::Path& path, const file::FollowOptions& options) {
  require(options.every > Duration::zero(), "file::follow needs `every` above zero");
  return [name = path.string(), options](Context& /*context*/) {
    return read_ahead(std::make_unique<Follower>(name, options.from_end), options.every);
  };
}

OpenReader glob_reader(std::string pattern, const file::GlobOptions& options) {
  return [pattern = std::move(pattern), options](Context& /*context*/) {
    return read_ahead(std::make_unique<GlobReader>(pattern, options.allow_none));
  };
}

}  // namespace penstock::detail
