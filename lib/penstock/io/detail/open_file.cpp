#include <penstock/io/detail/open_file.hpp>

#include <penstock/io/io_error.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <filesystem>

namespace penstock::detail {
namespace {

constexpr int own_modes = O_CLOEXEC | O_NONBLOCK | O_NOCTTY;

auto despite_signals(auto call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

/// True too on a file system that has no such call.
bool synced(const Descriptor& descriptor, int (*sync)(int)) {
  return despite_signals([&] { return sync(descriptor.get()); }) == 0 || errno == EINVAL;
}

/// Whether a blocking open would have waited: for a named pipe to get a reader, or for the holder of a
/// lease on a file, such as a file server, to give it up.
bool would_have_waited(const std::string& path, int cause) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return false;
  return S_ISFIFO(status.st_mode) ? cause == ENXIO : S_ISREG(status.st_mode) && cause == EWOULDBLOCK;
}

/// To open the master of a pseudo-terminal again would make a new terminal.
bool is_terminal_that_reopens(int descriptor) {
  unsigned number = 0;
  return ::isatty(descriptor) != 0 && ::ioctl(descriptor, TIOCGPTN, &number) != 0;
}

/// Makes a write fail, rather than end the process, if a pipe has no reader or a file is at its size limit.
class NoWriteSignals {
 public:
  NoWriteSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGPIPE);
    sigaddset(&signals_, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals_, &outer_);
  }
  NoWriteSignals(const NoWriteSignals&) = delete;
  NoWriteSignals& operator=(const NoWriteSignals&) = delete;
  ~NoWriteSignals() {
    const timespec at_once{};
    sigtimedwait(&signals_, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &outer_, nullptr);
  }

 private:
  sigset_t signals_{};
  sigset_t outer_{};
};

}  // namespace

std::optional<FileId> id_of(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileId{status.st_dev, status.st_ino};
}

bool can_transfer(int descriptor, Direction direction, int wait_ms) {
  pollfd watched{descriptor, direction == Direction::in ? short{POLLIN} : short{POLLOUT}, 0};
  return despite_signals([&] { return ::poll(&watched, 1, wait_ms); }) > 0;
}

OpenFile::OpenFile(const std::string& path, int flags)
    : name_(path),
      path_(path),
      descriptor_(despite_signals([&] { return ::open(path.c_str(), flags | own_modes, 0666); })),
      may_be_new_((flags & O_CREAT) != 0) {
  if (!descriptor_) fail("open");
  classify();
}

OpenFile OpenFile::unless_busy(const std::string& path, int flags) {
  try {
    return {path, flags};
  } catch (const IoError& error) {
    if (would_have_waited(path, error.code.value())) return {};
    throw;
  }
}

OpenFile OpenFile::inherited(std::string name, int descriptor, Direction direction) {
  OpenFile file;
  file.name_ = std::move(name);
  file.path_ = "/proc/self/fd/" + std::to_string(descriptor);
  // A terminal that says it has room may have it for one byte only, so a blocking write could still wait.
  if (direction == Direction::out && is_terminal_that_reopens(descriptor)) {
    file.descriptor_ = Descriptor{::open(file.path_.c_str(), O_WRONLY | own_modes)};
  }
  file.blocks_ = !file;
  if (!file) file.descriptor_ = Descriptor{::fcntl(descriptor, F_DUPFD_CLOEXEC, 0)};
  if (!file) file.fail("open");
  file.classify();
  return file;
}

void OpenFile::classify() {
  const struct stat own = status();
  id_ = {own.st_dev, own.st_ino};
  regular_ = S_ISREG(own.st_mode);
}

struct stat OpenFile::status() const {
  struct stat status {};
  if (::fstat(descriptor(), &status) != 0) fail("examine");
  return status;
}

// A peer that moves much is back within a moment, which costs less than to leave the thread and return.
bool OpenFile::ready(Direction direction) {
  const bool in_full_flow = std::exchange(moved_, 0) >= PIPE_BUF;
  return regular_ || can_transfer(descriptor(), direction, in_full_flow ? 1 : 0);
}

std::optional<std::size_t> OpenFile::read(std::span<char> room) {
  const auto count = despite_signals([&] { return ::read(descriptor(), room.data(), room.size()); });
  if (count >= 0) return moved_ = static_cast<std::size_t>(count);
  if (errno != EAGAIN) fail("read");
  return std::nullopt;
}

std::size_t OpenFile::read_at(std::span<char> room, std::uint64_t offset) const {
  const auto count = despite_signals(
      [&] { return ::pread(descriptor(), room.data(), room.size(), static_cast<off_t>(offset)); });
  if (count < 0) fail("read");
  return static_cast<std::size_t>(count);
}

std::string OpenFile::text_at(std::uint64_t offset, std::size_t length) const {
  std::string text(length, '\0');
  text.resize(read_at(text, offset));
  return text;
}

void OpenFile::seek(std::uint64_t offset) {
  if (::lseek(descriptor(), static_cast<off_t>(offset), SEEK_SET) < 0) fail("seek in");
}

std::size_t OpenFile::write(std::string_view bytes) {
  const NoWriteSignals no_signals;
  // A pipe that says it has room is only sure to have it for this much.
  const std::size_t most = blocks_ && !regular_ ? PIPE_BUF : bytes.size();
  std::size_t written = 0;
  while (written < bytes.size() && ready(Direction::out)) {
    const std::string_view part = bytes.substr(written, most);
    const auto count = despite_signals([&] { return ::write(descriptor(), part.data(), part.size()); });
    if (count < 0 && errno == EAGAIN && !regular_) break;
    if (count < 0 && written > 0) break;  // the next call meets the error again
    if (count < 0) fail("write to");
    moved_ = static_cast<std::size_t>(count);
    written += moved_;
  }
  return written;
}

void OpenFile::truncate(std::uint64_t size) {
  if (despite_signals([&] { return ::ftruncate(descriptor(), static_cast<off_t>(size)); }) != 0) {
    fail("cut the end from");
  }
  seek(size);
}

void OpenFile::sync() {
  if (!regular_) return;
  if (!synced(descriptor_, ::fdatasync)) fail("write to");
  if (std::exchange(may_be_new_, false)) sync_directory();
}

void OpenFile::sync_file_system() const {
  if (!synced(descriptor_, ::syncfs)) fail("write to the file system of");
}

void OpenFile::close() {
  if (::close(descriptor_.release()) != 0 && errno != EINTR) fail("write to");
}

// A directory that may be written but not read cannot be synced, and that is no failure of the file's.
void OpenFile::sync_directory() const {
  std::error_code renamed;
  const auto home = std::filesystem::canonical(path_, renamed).parent_path();
  const Descriptor directory{::open(home.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (directory && !synced(directory, ::fsync)) fail("write to the directory of");
}

void OpenFile::fail(const char* action) const {
  const int cause = errno;
  throw IoError{std::string{"cannot "} + action + ' ' + name_, cause};
}

}  // namespace penstock::detail
