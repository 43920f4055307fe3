#include <penstock/io/detail/blocking_bytes.hpp>
#include <penstock/io/detail/open_file.hpp>
#include <penstock/io/file.hpp>

#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <vector>

namespace penstock::detail {
namespace {

constexpr int to_write = O_WRONLY | O_CREAT;

class FileWriter final : public BlockingWriter {
 public:
  using Open = std::function<OpenFile(const std::stop_token&)>;
  FileWriter(Open open, bool sync) : open_(std::move(open)), sync_(sync) {}

  static OpenWriter opener(Open open, bool sync) {
    return [open = std::move(open), sync](Context& /*context*/) {
      return write_behind(std::make_unique<FileWriter>(open, sync));
    };
  }

  void open(const std::stop_token& stop) override { file_ = open_(stop); }
  void write(std::string_view bytes, std::span<const std::size_t> /*ends*/,
             const std::stop_token& stop) override {
    file_.write(bytes, stop);
  }
  void close() override { file_.close(sync_); }

 private:
  Open open_;
  bool sync_;
  OpenFile file_;
};

class RotatingWriter final : public BlockingWriter {
 public:
  RotatingWriter(file::Path path, const file::RotateOptions& options)
      : path_(std::move(path)), options_(options) {}

  void open(const std::stop_token& stop) override {
    file_ = OpenFile{path_.string(), to_write | O_APPEND, stop};
    const struct stat status = file_.status();
    size_ = static_cast<std::uint64_t>(status.st_size);
    rotates_ = S_ISREG(status.st_mode);
  }

  void write(std::string_view bytes, std::span<const std::size_t> ends,
             const std::stop_token& stop) override {
    std::size_t written = 0;
    std::size_t begin = 0;
    for (const std::size_t end : ends) {
      if (rotates_ && size_ > 0 && size_ + (end - begin) > options_.max_bytes.value) {
        file_.write(bytes.substr(written, begin - written), stop);
        written = begin;
        close();
        retire();
        open(stop);
      }
      size_ += end - begin;
      begin = end;
    }
    file_.write(bytes.substr(written), stop);
  }

  void close() override { file_.close(options_.sync); }

 private:
  [[nodiscard]] file::Path numbered(std::uint64_t number) const {
    std::string digits = std::to_string(number);
    digits.insert(0, 6 - std::min<std::size_t>(6, digits.size()), '0');
    return path_.parent_path() / (path_.stem().string() + '.' + digits + path_.extension().string());
  }

  /// The numbers of the full files, in order.
  [[nodiscard]] std::vector<std::uint64_t> numbers() const {
    std::vector<std::uint64_t> found;
    const std::size_t prefix = path_.stem().string().size() + 1;
    for (const auto& entry :
         std::filesystem::directory_iterator{std::filesystem::absolute(path_).parent_path()}) {
      const std::string name = entry.path().filename();
      std::uint64_t number = 0;
      if (name.size() > prefix) std::from_chars(name.data() + prefix, name.data() + name.size(), number);
      if (number > 0 && numbered(number).filename() == name) found.push_back(number);
    }
    std::ranges::sort(found);
    return found;
  }

  void retire() const try {
    std::vector<std::uint64_t> full = numbers();
    full.push_back(full.empty() ? 1 : full.back() + 1);
    std::filesystem::rename(path_, numbered(full.back()));
    for (std::size_t i = 0; options_.keep && full.size() - i > options_.keep->value; ++i) {
      std::filesystem::remove(numbered(full[i]));
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw IoError{"cannot rotate " + path_.string(), error.code()};
  }

  file::Path path_;
  file::RotateOptions options_;
  OpenFile file_;
  std::uint64_t size_ = 0;
  bool rotates_ = true;  // a device or a pipe is never renamed
};

}  // namespace

OpenWriter file_writer(const file::Path& path, Existing existing, const file::WriteOptions& options) {
  const int flags = to_write | (existing == Existing::replaced ? O_TRUNC : O_APPEND);
  const auto open = [name = path.string(), flags](const std::stop_token& stop) {
    return OpenFile{name, flags, stop};
  };
  return FileWriter::opener(open, options.sync);
}

OpenWriter standard_output_writer() {
  const auto open = [](const std::stop_token& /*stop*/) {
    std::fflush(stdout);  // what the program has printed comes first
    return OpenFile{"standard output", STDOUT_FILENO};
  };
  return FileWriter::opener(open, false);
}

OpenWriter rotating_writer(const file::Path& path, const file::RotateOptions& options) {
  require(options.max_bytes.value > 0, "file::rotate needs max_bytes above zero");
  return [path, options](Context& /*context*/) {
    return write_behind(std::make_unique<RotatingWriter>(path, options));
  };
}

}  // namespace penstock::detail
