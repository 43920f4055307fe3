#pragma once

#include <penstock/connect/detail/broker_thread.hpp>
#include <penstock/connect/mqtt.hpp>
#include <penstock/io/descriptor.hpp>
#include <penstock/io/detail/address.hpp>
#include <penstock/io/detail/tls_session.hpp>

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace penstock::detail {

/// Lets other threads interrupt the waits of an MQTT client's thread.
class Doorbell {
 public:
  Doorbell();

  void ring() noexcept;
  void stop_within(Duration delay) noexcept;
  [[nodiscard]] bool stopped() const { return stop_time_.has_come(); }

  /// Waits for a ring, for `deadline`, for a time to stop that is still to come, or for `events` of `poll` on
  /// `socket`. Returns those that came.
  int wait(TimePoint deadline, int socket = -1, int events = 0);

 private:
  Descriptor event_;
  std::atomic<bool> rung_{false};
  StopTime stop_time_;
};

/// One connection to a broker, through TLS if it has that. Its loss is an `IoError`, and a failed handshake
/// is `mqtt::Refused`.
class MqttSocket {
 public:
  /// Connects by `deadline`. It gives up if `doorbell` is stopped.
  MqttSocket(const mqtt::Broker& broker, Doorbell& doorbell, TimePoint deadline);

  /// Queues `bytes`, for `exchange` to send.
  void send(std::string_view bytes) { plain_.append(bytes); }
  [[nodiscard]] bool has_unsent() const { return !plain_.empty() || !unsent_.empty(); }

  /// Sends what it can. If that leaves the caller nothing new, waits as `Doorbell::wait` does. Returns what
  /// has arrived, if the caller `reads`; that is valid until the next call.
  std::string_view exchange(TimePoint deadline, bool reads);

  /// Tells the broker that nothing follows.
  void shut() { ::shutdown(socket_.get(), SHUT_WR); }

  /// When the broker last gave a sign of life.
  [[nodiscard]] TimePoint last_heard() const { return last_heard_; }

 private:
  int connect(const SocketAddress& address, TimePoint deadline);
  void flush();
  std::string_view receive();
  std::string_view decrypt(std::string_view records);

  std::string peer_;
  Doorbell& doorbell_;
  Descriptor socket_;
  std::unique_ptr<TlsSession> tls_;
  std::string plain_;   // not yet encrypted
  std::string unsent_;  // ready for the socket
  std::vector<char> received_;
  std::vector<char> decrypted_;
  TimePoint last_heard_;
  bool was_full_ = false;
  bool answered_ = false;  // the broker has said something in MQTT
};

}  // namespace penstock::detail
