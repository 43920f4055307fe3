#include <penstock/io/detail/file_wait.hpp>

#include <penstock/io/detail/open_file.hpp>
#include <penstock/io/io_error.hpp>

#include <sys/epoll.h>

#include <cerrno>

namespace penstock::detail {
namespace {

/// A descriptor that can be read once the wait is over. The I/O thread gets this in place of the file,
/// since it makes what it is given non-blocking, and a standard stream is shared with other processes.
Descriptor epoll_for(const FileWait& wait) {
  Descriptor epoll{::epoll_create1(EPOLL_CLOEXEC)};
  epoll_event wanted{.events = wait.direction == Direction::in ? EPOLLIN : EPOLLOUT, .data = {}};
  if (!epoll || ::epoll_ctl(epoll.get(), EPOLL_CTL_ADD, wait.descriptor, &wanted) != 0) {
    throw IoError{"cannot wait for a pipe or a terminal", errno};
  }
  return epoll;
}

}  // namespace

bool FileWaiter::over(const FileWait& wait, Context& context) {
  if (wait.descriptor >= 0) return descriptor_ready(wait, context);
  if (!until_) until_ = later(context.now(), wait.pause);
  if (!context.reached(*until_)) return false;
  until_.reset();
  return true;
}

bool FileWaiter::descriptor_ready(const FileWait& wait, const Context& context) {
  if (events_ && events_->awaited(Direction::in)) return false;
  if (can_transfer(wait.descriptor, wait.direction)) {
    events_.reset();
    return true;
  }
  if (!events_) events_.emplace(epoll_for(wait));
  events_->await(Direction::in, context);
  return false;
}

}  // namespace penstock::detail
