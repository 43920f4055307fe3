#pragma once

#include <penstock/connect/mqtt.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/io/descriptor.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

struct mosquitto;

namespace penstock::detail {

/// Who a client is to its broker.
struct MqttIdentity {
  std::string client_id;  // may be empty if it keeps no session
  std::chrono::seconds session_expiry{};
  std::optional<mqtt::Message> will;
};

/// libmosquitto for one connection, as bytes in and bytes out.
///
/// libmosquitto acknowledges a message as it reads it, and writes all of its packets or none. So it is given
/// one end of a socket pair in place of the network, and the caller decides when each packet goes on.
class MqttCodec {
 public:
  /// A `reason` is a reason code of MQTT 5, also for 3.1.1.
  struct Connack {
    int reason;
    bool session_present;
    std::chrono::seconds keep_alive;  // zero unless the broker sets it
  };
  struct Suback {
    std::vector<int> reasons;
  };
  struct Puback {
    int id;
    int reason;
  };
  struct Disconnect {
    int reason;
  };
  using Packet = std::variant<mqtt::Message, Connack, Suback, Puback, Disconnect>;

  /// libmosquitto would send this only while it sends nothing else, whether or not that is held back.
  static constexpr std::string_view ping{"\xC0\x00", 2};

  /// Each throws `std::invalid_argument` if MQTT does not allow its argument.
  static void check(const mqtt::Message& message);
  static void check_filter(const std::string& filter);
  static void check_text(const std::string& text, const std::string& what);

  static bool matches(const std::string& filter, const std::string& topic);
  static bool is_failure(int reason) { return reason >= 0x80; }
  static std::string text_of(int reason);

  /// Its first output asks to connect.
  MqttCodec(const mqtt::Broker& broker, const MqttIdentity& identity);
  MqttCodec(const MqttCodec&) = delete;
  MqttCodec& operator=(const MqttCodec&) = delete;

  void feed(std::string_view bytes) { input_.append(bytes); }
  /// The next whole packet of what it was fed. A message leaves its acknowledgement as output.
  std::optional<Packet> decode();
  /// All that it has had to send since the last call.
  std::string take_output();

  void subscribe(std::vector<std::string> filters, mqtt::Qos qos);
  /// Returns the id that its `Puback` will have.
  int publish(const mqtt::Message& message, mqtt::Qos qos);
  void disconnect();

 private:
  struct Destroy {
    void operator()(mosquitto* client) const noexcept;
  };

  void listen();
  void connect(const mqtt::Broker& broker, const MqttIdentity& identity);
  bool supply_input();

  const mqtt::Version version_;
  Descriptor our_end_;
  std::unique_ptr<mosquitto, Destroy> client_;
  std::string input_;  // that is not yet in the socket pair
  Fifo<Packet> packets_;
  std::exception_ptr callback_failure_;
};

}  // namespace penstock::detail
