#include <penstock/io/detail/hang_ups.hpp>

#include <penstock/io/io_error.hpp>

#include <sys/epoll.h>

#include <cerrno>

namespace penstock::detail {

HangUps::HangUps() : epoll_(::epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_) throw IoError{"cannot start the I/O thread", errno};
}

void HangUps::watch(int descriptor, std::function<void()> hung_up) {
  epoll_event event{.events = EPOLLHUP | EPOLLERR | EPOLLONESHOT, .data = {.fd = descriptor}};
  const std::lock_guard lock{mutex_};
  watched_[descriptor] = std::move(hung_up);
  if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event) == 0) return;
  const int cause = errno;
  watched_.erase(descriptor);
  throw IoError{"cannot watch a descriptor", cause};
}

void HangUps::forget(int descriptor) {
  const std::lock_guard lock{mutex_};
  ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
  watched_.erase(descriptor);
}

void HangUps::report() {
  // Events are taken under the lock, so that none is laid to a later descriptor with the same number.
  const std::lock_guard lock{mutex_};
  for (epoll_event event{}; ::epoll_wait(epoll_.get(), &event, 1, 0) == 1;) {
    const int descriptor = event.data.fd;
    watched_.at(descriptor)();
  }
}

}  // namespace penstock::detail
