#include <penstock/io/detail/socket_calls.hpp>

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <algorithm>

namespace penstock::detail {

std::chrono::seconds keepalive_delay(Duration peer_timeout) {
  return std::chrono::duration_cast<std::chrono::seconds>(peer_timeout / 2);
}

// Keepalive does not probe while bytes wait to be acknowledged, so `StreamSocket` looks at those itself.
// TCP_USER_TIMEOUT would cover them, but it also cuts off a live peer that backpressures.
void tune_tcp(int socket, Duration peer_timeout) {
  const int delay = static_cast<int>(keepalive_delay(peer_timeout).count());
  const int probes = std::min(delay, 5);
  set_socket_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, delay);
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, delay / probes);
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPCNT, probes);
  set_socket_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

void acknowledge_promptly(int socket) { set_socket_option(socket, IPPROTO_TCP, TCP_QUICKACK, 1); }

void reset_on_close(int socket, bool reset) {
  set_socket_option(socket, SOL_SOCKET, SO_LINGER, linger{.l_onoff = reset ? 1 : 0, .l_linger = 0});
}

void reset_connection(int socket) {
  acknowledge_promptly(socket);
  sockaddr nowhere{};
  nowhere.sa_family = AF_UNSPEC;
  static_cast<void>(::connect(socket, &nowhere, sizeof nowhere));
}

SocketQueues SocketQueues::of(int socket) {
  SocketQueues queues;
  ::ioctl(socket, SIOCOUTQ, &queues.unacknowledged);
  ::ioctl(socket, SIOCINQ, &queues.unread);
  return queues;
}

TcpState TcpState::of(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  ::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
  const auto silent_ms = std::min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv);
  // Any answer clears the count of probes. That of retransmissions stays while the peer has no room.
  const bool resent_in_vain = info.tcpi_retransmits >= 3 && info.tcpi_last_data_sent < silent_ms;
  return {.closed = info.tcpi_state == TCP_CLOSE,
          .silence = std::chrono::milliseconds{silent_ms},
          .unanswered = resent_in_vain || info.tcpi_probes >= 3};
}

}  // namespace penstock::detail
