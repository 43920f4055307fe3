#pragma once

// What the kernel can be told, and asked, about a connection.

#include <penstock/core/clock.hpp>

#include <sys/socket.h>

namespace penstock::detail {

/// Returns whether it worked; if not, `errno` says why.
template <class T>
bool set_socket_option(int socket, int level, int name, const T& value) {
  return ::setsockopt(socket, level, name, &value, sizeof value) == 0;
}

/// Has small writes sent at once, and a quiet connection fail once its peer has not answered for
/// `peer_timeout`. The probes begin after `keepalive_delay`.
void tune_tcp(int socket, Duration peer_timeout);
std::chrono::seconds keepalive_delay(Duration peer_timeout);

/// For when nothing more will be sent that could carry an acknowledgement. If one is still owed at a
/// reset, the peer takes bytes that did arrive for lost.
void acknowledge_promptly(int socket);

/// Whether closing it, even by the death of the process, is a reset.
void reset_on_close(int socket, bool reset);
/// Unlike a close, this tells a TCP peer of an error, and leaves the port free at once.
void reset_connection(int socket);

/// The bytes in a socket's buffers.
struct SocketQueues {
  static SocketQueues of(int socket);
  friend bool operator==(const SocketQueues&, const SocketQueues&) = default;

  int unacknowledged = 0;
  int unread = 0;
};

struct TcpState {
  static TcpState of(int socket);

  bool closed = false;
  Duration silence{};       ///< since the peer was last heard
  bool unanswered = false;  ///< it has been asked three times since then
};

}  // namespace penstock::detail
