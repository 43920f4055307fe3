#pragma once

// A source and a sink for MQTT 5 and 3.1.1. A program that uses them links penstock::mqtt, and with it
// libmosquitto.

#include <penstock/connect/monitor.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/io/tls.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace penstock::mqtt {

struct Message {
  std::string topic{};
  std::string payload{};
  /// The broker keeps it for later subscribers. In a source, it says that this is such a kept message.
  bool retain = false;

  friend bool operator==(const Message&, const Message&) = default;
};

enum class Version : unsigned char { v3_1_1, v5 };

/// QoS 0 and QoS 1.
enum class Qos : unsigned char { at_most_once, at_least_once };

/// Where a broker is, and how to connect to it. Each run of a source or a sink makes a connection of its own.
struct Broker {
  /// The broker's name or address.
  std::string host = "127.0.0.1";
  int port = 1883;  ///< TLS is usually on 8883
  /// Names a source's session, so it must be the same at each start and differ between programs.
  std::string client_id{};
  std::string username{};
  std::string password{};
  /// If given, the connection is encrypted. It comes from `tls::client`.
  std::optional<tls::Client> tls{};
  /// Of the MQTT protocol.
  Version version = Version::v5;
  /// The time between pings. A broker that is silent for one and a half times as long counts as lost.
  std::chrono::seconds keep_alive{30};
  /// How long one try to connect may take.
  Duration connect_timeout = std::chrono::seconds{10};
  Duration min_backoff = std::chrono::milliseconds{100};  ///< the first wait to reconnect, which doubles
  /// No wait to reconnect is longer.
  Duration max_backoff = std::chrono::seconds{10};
};

struct SourceOptions {
  /// The quality of service of the subscriptions.
  Qos qos = Qos::at_least_once;
  /// How long the broker keeps the session, and its messages, for a source that is away. With zero it keeps
  /// nothing. With MQTT 3.1.1 any other time is up to the broker.
  std::chrono::seconds session_expiry = std::chrono::weeks{1};
  /// The last will, which the broker publishes if the connection is lost or the stream fails.
  std::optional<Message> will{};
  /// Reports the state of the connection, if you keep a copy.
  ConnectionMonitor monitor{};
};

struct SinkOptions {
  /// The quality of service of each message.
  Qos qos = Qos::at_least_once;
  /// If not given, the broker's `client_id` and `-out`, with a number if the program has several such sinks.
  std::string client_id{};
  std::optional<Message> will{};  ///< as for a source
  /// Reports the state of the connection, if you keep a copy.
  ConnectionMonitor monitor{};
};

/// The broker, or TLS, has refused something that would be refused again: a password, a certificate, a
/// subscription or a message.
struct Refused : Error {
  using Error::Error;
};

/// Emits the messages whose topics match any of `filters`, such as `sensors/+/temp` or `$share/group/jobs/#`.
/// It acknowledges a message only once that is safe in every sink, so the broker sends the others again after
/// a crash or a lost connection. It reconnects for ever, fails only if it is `Refused`, and completes at
/// shutdown. It holds up to 4,096 messages or 4 MiB.
Source<Message> source(Broker broker, std::vector<std::string> filters, SourceOptions options = {},
                       Where where = Where::current());
/// The same, for filters in braces.
inline Source<Message> source(Broker broker, std::initializer_list<std::string> filters,
                              SourceOptions options = {}, Where where = Where::current()) {
  return source(std::move(broker), std::vector(filters), std::move(options), where);
}
/// The same, for one filter.
inline Source<Message> source(Broker broker, const std::string& filter, SourceOptions options = {},
                              Where where = Where::current()) {
  return source(std::move(broker), std::vector{filter}, std::move(options), where);
}

/// Publishes each message, and gives a `Future` of their count once the broker has acknowledged them all.
/// It reconnects for ever, and then sends again what was not acknowledged. It backpressures while 1,024
/// messages or 4 MiB are unacknowledged.
Sink<Message, Future<std::uint64_t>> sink(Broker broker, SinkOptions options = {},
                                          Where where = Where::current());

}  // namespace penstock::mqtt
