#include <penstock/connect/detail/mqtt_codec.hpp>

#include <penstock/io/detail/address.hpp>
#include <penstock/io/detail/socket_calls.hpp>
#include <penstock/io/io_error.hpp>

#include <fcntl.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>

namespace penstock::detail {
namespace {

constexpr std::size_t longest_text = UINT16_MAX;

void expect_success(int result, const std::string& action) {
  if (result == MOSQ_ERR_NOMEM) throw std::bad_alloc{};
  if (result == MOSQ_ERR_ERRNO) throw IoError{action, errno};
  if (result != MOSQ_ERR_SUCCESS) throw mqtt::Refused{action + ": " + mosquitto_strerror(result)};
}

bool is_mqtt_text(const std::string& text) {
  return text.size() <= longest_text &&
         mosquitto_validate_utf8(text.c_str(), static_cast<int>(text.size())) == MOSQ_ERR_SUCCESS;
}

const char* text_or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

/// The reason code of MQTT 5 for a return code of 3.1.1.
int reason_for(int return_code) {
  switch (return_code) {
    case CONNACK_REFUSED_PROTOCOL_VERSION:
      return MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION;
    case CONNACK_REFUSED_IDENTIFIER_REJECTED:
      return MQTT_RC_CLIENTID_NOT_VALID;
    case CONNACK_REFUSED_SERVER_UNAVAILABLE:
      return MQTT_RC_SERVER_UNAVAILABLE;
    case CONNACK_REFUSED_BAD_USERNAME_PASSWORD:
      return MQTT_RC_BAD_USERNAME_OR_PASSWORD;
    case CONNACK_REFUSED_NOT_AUTHORIZED:
      return MQTT_RC_NOT_AUTHORIZED;
    default:
      return return_code;
  }
}

}  // namespace

void MqttCodec::check_text(const std::string& text, const std::string& what) {
  if (is_mqtt_text(text)) return;
  throw std::invalid_argument{what + " must be UTF-8 of up to 65,535 bytes, without control characters"};
}

void MqttCodec::check(const mqtt::Message& message) {
  const std::string& topic = message.topic;
  require(!topic.empty(), "an MQTT message needs a topic");
  if (!is_mqtt_text(topic)) check_text(topic, "an MQTT topic");
  if (mosquitto_pub_topic_check(topic.c_str()) != MOSQ_ERR_SUCCESS) {
    throw std::invalid_argument{"cannot publish to \"" + topic + "\": only a filter may have + or #"};
  }
  constexpr std::size_t other_fields = 5;
  require(topic.size() + message.payload.size() + other_fields <= MQTT_MAX_PAYLOAD,
          "an MQTT message must be smaller than 256 MiB");
}

void MqttCodec::check_filter(const std::string& filter) {
  check_text(filter, "an MQTT filter");
  if (filter.empty() || mosquitto_sub_topic_check(filter.c_str()) != MOSQ_ERR_SUCCESS) {
    throw std::invalid_argument{'"' + filter + "\" is no MQTT filter: + and # each stand for whole levels, " +
                                "and # comes last, as in sensors/+/temp or sensors/#"};
  }
}

bool MqttCodec::matches(const std::string& filter, const std::string& topic) {
  bool result = false;
  mosquitto_topic_matches_sub(filter.c_str(), topic.c_str(), &result);
  return result;
}

std::string MqttCodec::text_of(int reason) { return mosquitto_reason_string(reason); }

void MqttCodec::Destroy::operator()(mosquitto* client) const noexcept { mosquitto_destroy(client); }

MqttCodec::MqttCodec(const mqtt::Broker& broker, const MqttIdentity& identity) : version_(broker.version) {
  static const int initialized = mosquitto_lib_init();
  expect_success(initialized, "cannot start libmosquitto");
  client_.reset(mosquitto_new(text_or_null(identity.client_id), identity.session_expiry.count() == 0, this));
  if (!client_) throw IoError{"cannot start an MQTT client", errno};

  mosquitto* const client = client_.get();
  mosquitto_threaded_set(client, true);  // so that only mosquitto_loop_write writes
  mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION,
                       version_ == mqtt::Version::v5 ? MQTT_PROTOCOL_V5 : MQTT_PROTOCOL_V311);
  mosquitto_int_option(client, MOSQ_OPT_RECEIVE_MAXIMUM, UINT16_MAX);
  expect_success(
      mosquitto_username_pw_set(client, text_or_null(broker.username), text_or_null(broker.password)),
      "cannot use the username and password");
  if (const auto& will = identity.will) {
    expect_success(mosquitto_will_set(client, will->topic.c_str(), static_cast<int>(will->payload.size()),
                                      will->payload.data(), 1, will->retain),
                   "cannot use the will");
  }
  listen();
  connect(broker, identity);
}

void MqttCodec::listen() {
  // No exception may pass through libmosquitto.
  static constexpr auto report = [](void* self, auto make_packet) noexcept {
    auto& codec = *static_cast<MqttCodec*>(self);
    try {
      codec.packets_.push(make_packet());
    } catch (...) {
      codec.callback_failure_ = std::current_exception();
    }
  };
  using Properties = const mosquitto_property*;

  mosquitto* const client = client_.get();
  mosquitto_connect_v5_callback_set(client, [](mosquitto*, void* self, int code, int flags, Properties more) {
    std::uint16_t keep_alive = 0;
    mosquitto_property_read_int16(more, MQTT_PROP_SERVER_KEEP_ALIVE, &keep_alive, false);
    report(self, [&] {
      return Connack{reason_for(code), (flags & 1) != 0, std::chrono::seconds{keep_alive}};
    });
  });
  mosquitto_subscribe_callback_set(client, [](mosquitto*, void* self, int, int count, const int* reasons) {
    report(self, [&] { return Suback{{reasons, reasons + count}}; });
  });
  mosquitto_message_callback_set(client, [](mosquitto*, void* self, const mosquitto_message* message) {
    const auto* const payload = static_cast<const char*>(message->payload);
    report(self, [&] {
      return mqtt::Message{message->topic, {payload, payload + message->payloadlen}, message->retain};
    });
  });
  mosquitto_publish_v5_callback_set(client, [](mosquitto*, void* self, int id, int reason, Properties) {
    report(self, [&] { return Puback{id, reason}; });
  });
  mosquitto_disconnect_callback_set(client, [](mosquitto*, void* self, int reason) {
    // Its own errors have low numbers, and mosquitto_loop_read returns them too.
    if (reason == MQTT_RC_NORMAL_DISCONNECTION || is_failure(reason)) {
      report(self, [&] { return Disconnect{reason}; });
    }
  });
}

/// libmosquitto takes no socket but one that it has connected. So it connects to a port that is open for only
/// that moment, and before it has written a byte its descriptor is turned into an end of the pair.
void MqttCodec::connect(const mqtt::Broker& broker, const MqttIdentity& identity) {
  const std::string action = "cannot set up libmosquitto on 127.0.0.1";
  SocketAddress address = SocketAddress::to_listen_on({"127.0.0.1", 0});
  const Descriptor listener = address.open_socket();
  std::array<int, 2> ends{};
  if (!listener || !address.bind(listener.get()) || ::listen(listener.get(), SOMAXCONN) != 0 ||
      ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw IoError{action, errno};
  }
  our_end_ = Descriptor{ends[0]};
  const Descriptor its_end{ends[1]};

  mosquitto_property* properties = nullptr;
  if (version_ == mqtt::Version::v5) {
    const auto expiry = std::min<std::int64_t>(identity.session_expiry.count(), UINT32_MAX);
    expect_success(mosquitto_property_add_int32(&properties, MQTT_PROP_SESSION_EXPIRY_INTERVAL,
                                                static_cast<std::uint32_t>(expiry)),
                   action);
  }
  const int keep_alive = std::max(static_cast<int>(broker.keep_alive.count()), 5);  // the least that it takes
  const int result = mosquitto_connect_bind_v5(client_.get(), "127.0.0.1", address.endpoint().port,
                                               keep_alive, nullptr, properties);
  mosquitto_property_free_all(&properties);
  expect_success(result, action);
  if (::dup3(its_end.get(), mosquitto_socket(client_.get()), O_CLOEXEC) < 0) throw IoError{action, errno};
}

std::optional<MqttCodec::Packet> MqttCodec::decode() {
  while (packets_.empty()) {
    const int result = mosquitto_loop_read(client_.get(), 1);
    if (callback_failure_) std::rethrow_exception(callback_failure_);
    if (!packets_.empty()) break;
    if (result != MOSQ_ERR_SUCCESS) {
      throw IoError{"cannot read what the broker sent", mosquitto_strerror(result), std::errc::bad_message};
    }
    if (!supply_input()) return std::nullopt;
  }
  return packets_.pop();
}

/// Returns whether libmosquitto has something to read.
bool MqttCodec::supply_input() {
  if (input_.empty()) return SocketQueues::of(mosquitto_socket(client_.get())).unread > 0;
  const ssize_t count = ::send(our_end_.get(), input_.data(), input_.size(), MSG_NOSIGNAL);
  if (count < 0 && errno != EAGAIN) throw IoError{"cannot write to libmosquitto", errno};
  if (count > 0) input_.erase(0, static_cast<std::size_t>(count));
  return true;
}

std::string MqttCodec::take_output() {
  std::string output;
  std::array<char, 16384> room;
  while (mosquitto_socket(client_.get()) >= 0 && mosquitto_want_write(client_.get())) {
    expect_success(mosquitto_loop_write(client_.get(), 1), "cannot read from libmosquitto");
    for (ssize_t count = room.size(); count == std::ssize(room);) {
      count = ::recv(our_end_.get(), room.data(), room.size(), 0);
      if (count > 0) output.append(room.data(), static_cast<std::size_t>(count));
    }
  }
  return output;
}

void MqttCodec::subscribe(std::vector<std::string> filters, mqtt::Qos qos) {
  std::vector<char*> texts;
  for (std::string& filter : filters) texts.push_back(filter.data());
  expect_success(mosquitto_subscribe_multiple(client_.get(), nullptr, static_cast<int>(texts.size()),
                                              texts.data(), static_cast<int>(qos), 0, nullptr),
                 "cannot subscribe");
}

int MqttCodec::publish(const mqtt::Message& message, mqtt::Qos qos) {
  int id = 0;
  const int result =
      mosquitto_publish(client_.get(), &id, message.topic.c_str(), static_cast<int>(message.payload.size()),
                        message.payload.data(), static_cast<int>(qos), message.retain);
  if (result != MOSQ_ERR_SUCCESS) {
    expect_success(result, "the broker takes no message of " + std::to_string(message.payload.size()) +
                               " bytes to \"" + message.topic + '"');
  }
  return id;
}

void MqttCodec::disconnect() { mosquitto_disconnect(client_.get()); }

}  // namespace penstock::detail
