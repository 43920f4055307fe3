#include <penstock/io/detail/open_file.hpp>

#include <penstock/io/io_error.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <filesystem>
#include <optional>
#include <thread>

namespace penstock::detail {
namespace {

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

/// Makes a write to a pipe with no reader fail, rather than end the process.
class NoSigpipe {
 public:
  NoSigpipe() {
    sigemptyset(&sigpipe_);
    sigaddset(&sigpipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe_, &outer_);
  }
  NoSigpipe(const NoSigpipe&) = delete;
  NoSigpipe& operator=(const NoSigpipe&) = delete;
  ~NoSigpipe() {
    const timespec at_once{};
    sigtimedwait(&sigpipe_, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &outer_, nullptr);
  }

 private:
  sigset_t sigpipe_{};
  sigset_t outer_{};
};

}  // namespace

OpenFile::OpenFile(std::string path, int flags, const std::stop_token& stop)
    : name_(std::move(path)), may_be_new_((flags & O_CREAT) != 0) {
  for (;;) {
    const int number = despite_signals(
        [&] { return ::open(name_.c_str(), flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666); });
    const int cause = errno;
    descriptor_ = Descriptor{number};
    if (descriptor_) break;
    // An open that waited by itself could not be cancelled.
    if (!would_have_waited(name_, cause)) throw IoError{"cannot open " + name_, cause};
    if (stop.stop_requested()) throw Cancelled{};
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  regular_ = S_ISREG(status().st_mode);
}

OpenFile::OpenFile(std::string name, int descriptor)
    : name_(std::move(name)), descriptor_(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0)) {
  if (!descriptor_) fail("open");
  regular_ = S_ISREG(status().st_mode);
}

struct stat OpenFile::status() const {
  struct stat status {};
  if (::fstat(descriptor_.get(), &status) != 0) fail("examine");
  return status;
}

std::size_t OpenFile::read(std::span<char> room, const std::stop_token& stop) {
  for (;;) {
    if (!regular_) wait_for(POLLIN, stop);
    const auto count = despite_signals([&] { return ::read(descriptor_.get(), room.data(), room.size()); });
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EAGAIN) fail("read");
    regular_ = false;
  }
}

std::size_t OpenFile::read_at(std::span<char> room, std::uint64_t offset) const {
  const auto count = despite_signals(
      [&] { return ::pread(descriptor_.get(), room.data(), room.size(), static_cast<off_t>(offset)); });
  if (count < 0) fail("read");
  return static_cast<std::size_t>(count);
}

void OpenFile::seek(std::uint64_t offset) {
  if (::lseek(descriptor_.get(), static_cast<off_t>(offset), SEEK_SET) < 0) fail("seek in");
}

void OpenFile::write(std::string_view bytes, const std::stop_token& stop) {
  std::optional<NoSigpipe> no_sigpipe;
  if (!regular_) no_sigpipe.emplace();
  while (!bytes.empty()) {
    if (!regular_) wait_for(POLLOUT, stop);
    // An inherited pipe blocks, and is only sure to have room for this much.
    const std::string_view part = regular_ ? bytes : bytes.substr(0, PIPE_BUF);
    const auto count = despite_signals([&] { return ::write(descriptor_.get(), part.data(), part.size()); });
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno != EAGAIN || regular_) {
      fail("write to");
    }
  }
}

void OpenFile::close(bool sync) {
  if (sync && regular_) {
    if (!synced(descriptor_, ::fdatasync)) fail("write to");
    if (may_be_new_) sync_directory();
  }
  if (::close(descriptor_.release()) != 0 && errno != EINTR) fail("write to");
}

// A directory that may be written but not read cannot be synced, and that is no failure of the file's.
void OpenFile::sync_directory() const {
  std::error_code renamed;
  const auto home = std::filesystem::canonical(name_, renamed).parent_path();
  const Descriptor directory{::open(home.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (directory && !synced(directory, ::fsync)) fail("write to the directory of");
}

void OpenFile::wait_for(short event, const std::stop_token& stop) {
  if (!stopped_) stopped_ = Descriptor{::eventfd(0, EFD_CLOEXEC)};
  if (!stopped_) fail("wait for");
  const std::stop_callback interrupt{stop, [this] { ::eventfd_write(stopped_.get(), 1); }};
  std::array<pollfd, 2> watched{{{descriptor_.get(), event, 0}, {stopped_.get(), POLLIN, 0}}};
  if (despite_signals([&] { return ::poll(watched.data(), watched.size(), -1); }) < 0) fail("wait for");
  if (watched[0].revents == 0) throw Cancelled{};
}

void OpenFile::fail(const char* action) const {
  const int cause = errno;
  throw IoError{std::string{"cannot "} + action + ' ' + name_, cause};
}

}  // namespace penstock::detail
