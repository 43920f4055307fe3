#include <penstock/core/checkpoint/errors.hpp>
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
  FileReader(Open open, std::size_t chunk_size, ReadPosition position)
      : open_(std::move(open)), buffer_(chunk_size), position_(std::move(position)) {}

  Result read() override {
    if (!file_ && !open()) return FileWait{};
    // A named pipe that has had no writer yet is not ready, though a read would find its end.
    const auto count = file_.ready(Direction::in) ? file_.read(buffer_.room()) : std::nullopt;
    if (!count) return FileWait{file_.descriptor(), Direction::in};
    Bytes chunk = buffer_.take(*count);
    position_.head.bytes.append(chunk.view().substr(0, Excerpt::longest - position_.head.bytes.size()));
    position_.tail.pass(chunk);
    return chunk;
  }

  std::any position() override { return position_; }

 private:
  bool open() {
    file_ = open_();
    if (!file_) return false;
    const auto& [head, tail] = position_;
    if (!tail.bytes.empty() && !(file_.regular() && head.is_in(file_) && tail.is_in(file_))) {
      throw SaveDoesNotFit{
          file_.name() + " has been replaced or cut since the last save, which had read it up to byte " +
          std::to_string(tail.end()) + " (put that file back, or move the save away to start afresh)"};
    }
    if (tail.end() != 0) file_.seek(tail.end());
    return true;
  }

  Open open_;
  Bytes::Buffer buffer_;
  OpenFile file_;
  ReadPosition position_;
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
  GlobReader(std::string pattern, bool allow_none, GlobPosition position)
      : pattern_(std::move(pattern)), allow_none_(allow_none), position_(std::move(position)) {}

  Result read() override {
    if (next_ == 0) list();
    if (next_ == matches_.size()) return Bytes{};
    position_.last_name = std::move(matches_[next_++].second);
    return Bytes{position_.last_name};
  }

  std::any position() override { return position_; }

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
    const std::string& last = position_.last_name;
    if (matches_.empty() && !allow_none_ && last.empty()) throw IoError{"cannot find " + pattern_, ENOENT};
    std::erase_if(matches_,
                  [done = std::pair{sort_key(last), last}](const auto& match) { return match <= done; });
    std::ranges::sort(matches_);
  }

  std::string pattern_;
  bool allow_none_;
  GlobPosition position_;
  std::vector<std::pair<std::string, std::string>> matches_;  // each name after its key
  std::size_t next_ = 0;
};

}  // namespace

bool is_special_file(const std::string& path) {
  std::error_code missing;
  return std::filesystem::is_other(path, missing);
}

Readable<ReadPosition> file_reader(const file::Path& path, const file::ReadOptions& options) {
  require(options.chunk_size.value > 0 && options.chunk_size.value <= std::size_t{1} << 30,
          "file::read needs a chunk_size from 1 byte to 1 GB");
  const auto open = [name = path.string(), options](Engine& /*engine*/, const ReadPosition& saved) {
    const Excerpt start{options.offset.value};
    return read_ahead(std::make_unique<FileReader>(
        [name] { return OpenFile::unless_busy(name, O_RDONLY); }, options.chunk_size.value,
        saved.tail.bytes.empty() ? ReadPosition{start, start} : saved));
  };
  return {open, path};
}

OpenReader standard_input_reader() {
  return [](Context& /*context*/) {
    const auto open = [] { return OpenFile::inherited("standard input", STDIN_FILENO, Direction::in); };
    return read_ahead(
        std::make_unique<FileReader>(open, file::ReadOptions{}.chunk_size.value, ReadPosition{}));
  };
}

Readable<GlobPosition> glob_reader(std::string pattern, const file::GlobOptions& options) {
  return {[pattern = std::move(pattern), options](Engine& /*engine*/, const GlobPosition& saved) {
    return read_ahead(std::make_unique<GlobReader>(pattern, options.allow_none, saved));
  }};
}

}  // namespace penstock::detail
