#pragma once

#include <poll.h>
#include <pty.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

/// Makes a raw pseudo-terminal, prints the path of its port, and returns the device's end.
inline int announce_terminal() {
  int device = -1;
  int port = -1;
  std::array<char, 64> path{};
  termios raw{};
  ::cfmakeraw(&raw);
  if (::openpty(&device, &port, path.data(), &raw, nullptr) != 0) std::exit(1);
  ::close(port);
  std::printf("%s\n", path.data());
  std::fflush(stdout);
  return device;
}

/// What `descriptor` has to report: POLLIN, POLLHUP or both.
inline int events_of(int descriptor, int wait_ms = 0) {
  pollfd watched{descriptor, POLLIN, 0};
  ::poll(&watched, 1, wait_ms);
  return watched.revents;
}
