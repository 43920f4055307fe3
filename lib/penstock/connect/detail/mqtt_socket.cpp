#include <penstock/connect/detail/mqtt_socket.hpp>

#include <penstock/io/detail/socket_calls.hpp>
#include <penstock/io/io_error.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace penstock::detail {

using std::chrono::steady_clock;

Doorbell::Doorbell() : event_(::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
  if (!event_) throw IoError{"cannot start an MQTT client", errno};
}

void Doorbell::ring() noexcept {
  if (!rung_.exchange(true)) ::eventfd_write(event_.get(), 1);
}

void Doorbell::stop_within(Duration delay) noexcept {
  stop_time_.set_within(delay);
  ring();
}

int Doorbell::wait(TimePoint deadline, int socket, int events) {
  if (!stopped()) deadline = std::min(deadline, stop_time_.get());
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
  std::array watched{pollfd{event_.get(), POLLIN, 0}, pollfd{socket, static_cast<short>(events), 0}};
  ::poll(watched.data(), watched.size(), static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 60'000)));
  if (watched[0].revents != 0) {
    eventfd_t rings = 0;
    ::eventfd_read(event_.get(), &rings);
    rung_.exchange(false);  // a read too, so that this thread sees the work of each who rang in vain
  }
  return watched[1].revents;
}

MqttSocket::MqttSocket(const mqtt::Broker& broker, Doorbell& doorbell, TimePoint deadline)
    : peer_(tcp::Endpoint{broker.host, broker.port}.text()), doorbell_(doorbell), received_(65536) {
  std::vector<SocketAddress> addresses = SocketAddress::parse({broker.host, broker.port});
  if (addresses.empty()) addresses = SocketAddress::resolve({broker.host, broker.port});

  int error = ETIMEDOUT;
  for (auto address = addresses.begin(); address != addresses.end() && error != 0; ++address) {
    const TimePoint now = steady_clock::now();
    error = connect(*address, now + (deadline - now) / (addresses.end() - address));
  }
  if (error != 0) throw IoError{"cannot connect to " + peer_, error};

  set_socket_option(socket_.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  last_heard_ = steady_clock::now();
  if (broker.tls) {
    tls_ = broker.tls->sessions->start(broker.host);
    decrypted_.resize(received_.size() + TlsSession::largest_record);
    decrypt({});  // a client speaks first
  }
}

/// Returns 0, or the number of the error.
int MqttSocket::connect(const SocketAddress& address, TimePoint deadline) {
  socket_ = address.open_socket();
  if (!socket_) return errno;
  if (::connect(socket_.get(), address.get(), address.length) != 0 && errno != EINPROGRESS) return errno;
  while (doorbell_.wait(deadline, socket_.get(), POLLOUT) == 0) {
    if (doorbell_.stopped()) return ECANCELED;
    if (steady_clock::now() >= deadline) return ETIMEDOUT;
  }
  int error = 0;
  socklen_t length = sizeof error;
  ::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &length);
  return error == 0 && is_own_peer(socket_.get()) ? ECONNREFUSED : error;
}

std::string_view MqttSocket::exchange(TimePoint deadline, bool reads) {
  const bool had_unsent = has_unsent();
  flush();
  if (had_unsent && !has_unsent()) deadline = TimePoint{};

  const int events = (reads ? POLLIN : 0) | (unsent_.empty() ? 0 : POLLOUT);
  const int came = doorbell_.wait(deadline, socket_.get(), events);
  if (reads && (came & ~POLLOUT) != 0) return receive();
  if ((came & (POLLERR | POLLHUP)) != 0) throw IoError{"lost the connection to " + peer_, ECONNRESET};
  return {};
}

void MqttSocket::flush() {
  if (!tls_) {
    unsent_.append(plain_);
    plain_.clear();
  } else if (tls_->established() && tls_->can_encrypt()) {
    for (std::size_t at = 0; at < plain_.size(); at += TlsSession::largest_record) {
      std::string record;
      tls_->encrypt(std::string_view{plain_}.substr(at, TlsSession::largest_record), record);
      unsent_.append(record);
    }
    plain_.clear();
  }
  if (unsent_.empty()) return;

  // A failure shows in the next read, after any words that the broker had for it.
  const ssize_t count = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (count <= 0) return;
  if (was_full_) last_heard_ = steady_clock::now();  // a long message holds up the answer to a ping
  unsent_.erase(0, static_cast<std::size_t>(count));
  was_full_ = !unsent_.empty();
}

std::string_view MqttSocket::receive() {
  const ssize_t count = ::recv(socket_.get(), received_.data(), received_.size(), 0);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return {};
  if (count <= 0 && !answered_) {
    throw IoError{"cannot connect to " + peer_,
                  "it hung up without an answer (do the port, `tls` and `version` fit the broker?)",
                  std::errc::connection_reset};
  }
  if (count <= 0) throw IoError{"lost the connection to " + peer_, count < 0 ? errno : ECONNRESET};

  last_heard_ = steady_clock::now();
  std::string_view bytes{received_.data(), static_cast<std::size_t>(count)};
  if (tls_) bytes = decrypt(bytes);
  answered_ = answered_ || !bytes.empty();
  return bytes;
}

std::string_view MqttSocket::decrypt(std::string_view records) {
  std::string reply;
  const TlsSession::Decrypted plain = tls_->decrypt(records, decrypted_, reply);
  unsent_.append(reply);
  if (plain.failure.empty()) return {decrypted_.data(), plain.length};
  // With TLS 1.3, a broker refuses a client's certificate only after the handshake.
  if (!answered_) throw mqtt::Refused{"the TLS handshake with " + peer_ + " failed: " + plain.failure};
  throw IoError{"TLS with " + peer_ + " failed", plain.failure, std::errc::protocol_error};
}

}  // namespace penstock::detail
