#include <penstock/durable/detail/folder.hpp>

#include <penstock/core/support/fork.hpp>
#include <penstock/io/detail/open_file.hpp>
#include <penstock/io/io_error.hpp>

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <filesystem>

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;

/// Does nothing on a file system that has no such call.
void sync_directory(const OpenFile& directory) {
  if (::fsync(directory.descriptor()) != 0 && errno != EINVAL) {
    const int cause = errno;
    throw IoError{"cannot write to " + directory.name(), cause};
  }
}

/// Makes the folder and those around it. Returns its whole path, which a change of the working directory
/// does not affect.
fs::path make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  fs::path whole = error ? fs::path{} : fs::canonical(path, error);
  if (error) throw IoError{"cannot make the folder " + path, error};
  return whole;
}

/// A process that made some of these folders may have been killed before it had synced their names. One that
/// this process may not change is none of those.
void sync_names_of(const fs::path& folder) {
  for (fs::path inner = folder; inner != inner.root_path(); inner = inner.parent_path()) {
    const fs::path outer = inner.parent_path();
    if (::access(outer.c_str(), R_OK | W_OK) != 0) return;
    sync_directory(OpenFile{outer, O_RDONLY | O_DIRECTORY});
  }
}

class DiskFile final : public Folder::File {
 public:
  explicit DiskFile(OpenFile file) : file_(std::move(file)) {}

  [[nodiscard]] std::uint64_t size() const override { return file_.size(); }

  std::size_t read(std::uint64_t offset, std::span<char> room) const override {
    std::size_t filled = 0;
    while (filled < room.size()) {
      const std::size_t count = file_.read_at(room.subspan(filled), offset + filled);
      if (count == 0) break;
      filled += count;
    }
    return filled;
  }

  void write(std::uint64_t offset, std::string_view bytes) override {
    file_.seek(offset);
    while (!bytes.empty()) bytes.remove_prefix(file_.write(bytes));
  }

  void truncate(std::uint64_t size) override { file_.truncate(size); }
  void sync() override { file_.sync(); }

 private:
  OpenFile file_;
};

class DiskFolder final : public Folder {
 public:
  explicit DiskFolder(const std::string& path)
      : path_(make_folder(path)),
        directory_(path_, O_RDONLY | O_DIRECTORY),
        lock_(path_of("lock"), O_RDWR | O_CREAT) {  // a file, as NFS locks only what is open for writing
    if (::flock(lock_.descriptor(), LOCK_EX | LOCK_NB) != 0) {
      const int cause = errno;
      if (cause != EWOULDBLOCK) throw IoError{"cannot lock " + path_, cause};
      throw IoError{"cannot open " + path_,
                    "it is in use, by another process or by this one (give each its own folder)",
                    std::errc::device_or_resource_busy};
    }
    sync_names_of(path_);
  }
  DiskFolder(const DiskFolder&) = delete;
  DiskFolder& operator=(const DiskFolder&) = delete;
  // To close the file would not do while a forked child has it too.
  ~DiskFolder() override {
    if (!process_.forked()) ::flock(lock_.descriptor(), LOCK_UN);
  }

  [[nodiscard]] const std::string& path() const override { return path_; }

  [[nodiscard]] std::vector<Entry> list() const override try {
    std::vector<Entry> entries;
    for (const fs::directory_entry& entry : fs::directory_iterator{path_}) {
      if (entry.is_regular_file()) entries.push_back({entry.path().filename(), entry.file_size()});
    }
    return entries;
  } catch (const fs::filesystem_error& error) {
    throw IoError{"cannot list " + path_, error.code()};
  }

  std::unique_ptr<File> open(const std::string& name) override try {
    return std::make_unique<DiskFile>(OpenFile{path_of(name), O_RDWR});
  } catch (const IoError& error) {
    if (error.code == std::errc::no_such_file_or_directory) return nullptr;
    throw;
  }

  std::unique_ptr<File> create(const std::string& name) override {
    return std::make_unique<DiskFile>(OpenFile{path_of(name), O_RDWR | O_CREAT | O_TRUNC});
  }

  void rename(const std::string& from, const std::string& to) override {
    std::error_code error;
    fs::rename(path_of(from), path_of(to), error);
    if (error) throw IoError{"cannot rename " + path_of(from), error};
  }

  void remove(const std::string& name) override {
    std::error_code error;
    fs::remove(path_of(name), error);
    if (error) throw IoError{"cannot remove " + path_of(name), error};
  }

  void sync() override { sync_directory(directory_); }

 private:
  [[nodiscard]] std::string path_of(const std::string& name) const { return path_ + '/' + name; }

  std::string path_;
  OpenFile directory_;
  OpenFile lock_;
  ProcessStamp process_;
};

}  // namespace

std::unique_ptr<Folder> Folder::lock(const std::string& path) { return std::make_unique<DiskFolder>(path); }

}  // namespace penstock::detail
