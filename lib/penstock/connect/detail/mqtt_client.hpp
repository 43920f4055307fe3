#pragma once

#include <penstock/connect/detail/broker_thread.hpp>
#include <penstock/connect/detail/mqtt_codec.hpp>
#include <penstock/connect/detail/mqtt_socket.hpp>
#include <penstock/connect/mqtt.hpp>

#include <atomic>
#include <optional>
#include <string>

namespace penstock::detail {

/// Keeps two clients of this process from using one id at one broker, which would throw out each in turn.
class MqttIdClaim {
 public:
  MqttIdClaim() = default;
  MqttIdClaim(const MqttIdClaim&) = delete;
  MqttIdClaim& operator=(const MqttIdClaim&) = delete;
  ~MqttIdClaim() { release(); }

  /// Returns false if another has it. An empty id is anybody's.
  bool take(const mqtt::Broker& broker, const std::string& id);
  void release() noexcept;

 private:
  std::string key_;
};

/// What the threads of an MQTT source and sink share: connecting, pinging and reconnecting.
class MqttClient {
 public:
  /// Refuses settings that make no sense.
  static void check(const mqtt::Broker& broker, const std::optional<mqtt::Message>& will);

  virtual ~MqttClient() = default;

  /// Keeps a connection until it is stopped or refused.
  void run() noexcept;
  /// For any thread. If `cause` is a failure, the broker publishes the will.
  void stop(const std::exception_ptr& cause, Duration within = {}) noexcept;

 protected:
  enum class IfIdIsTaken : bool { refuse, add_number };

  MqttClient(mqtt::Broker broker, MqttIdentity identity, IfIdIsTaken rule, StateReporter reporter);

  // These are called on the client's thread.
  virtual void accepted(bool session_present) = 0;
  /// Any packet but those that begin and end a connection.
  virtual void received(MqttCodec::Packet&& packet) = 0;
  /// Sends what is due. It is called after each ring of the doorbell, while there is a connection.
  virtual void work() = 0;
  virtual bool takes_packets() { return true; }
  virtual void connection_lost() = 0;
  virtual void ended(const std::exception_ptr& failure) noexcept = 0;

  /// Such as `the broker at 127.0.0.1:1883`.
  [[nodiscard]] std::string the_broker() const;

  Doorbell doorbell_;
  StateReporter reporter_;
  std::optional<MqttSocket> socket_;
  std::optional<MqttCodec> codec_;

 private:
  void keep_connected();
  void converse();
  bool handle_packets();
  void handle(const MqttCodec::Connack& answer);
  TimePoint keep_alive(bool reads);
  void take_leave();

  const mqtt::Broker broker_;
  MqttIdentity identity_;
  MqttIdClaim claim_;
  std::atomic<bool> stream_failed_{false};

  // Of the present connection.
  std::optional<TimePoint> accepted_at_;
  Duration ping_interval_{};
  TimePoint next_ping_{};
  TimePoint reading_since_{};
};

}  // namespace penstock::detail
