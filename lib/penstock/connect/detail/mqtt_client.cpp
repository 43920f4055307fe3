#include <penstock/connect/detail/mqtt_client.hpp>

#include <penstock/core/backoff.hpp>
#include <penstock/io/io_error.hpp>

#include <mqtt_protocol.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

namespace penstock::detail {
namespace {

using std::chrono::steady_clock;

struct ClaimedIds {
  std::mutex mutex;
  std::set<std::string> keys;
};

ClaimedIds& claimed_ids() {
  static auto* const all = new ClaimedIds;  // a client's thread may outlast the statics
  return *all;
}

Backoff backoff_of(const mqtt::Broker& broker) { return {broker.min_backoff, broker.max_backoff, 0.2}; }

/// Whether a broker that has refused a connection for this reason may take the next.
bool may_pass(int reason) {
  constexpr std::array passing{MQTT_RC_UNSPECIFIED,        MQTT_RC_SERVER_UNAVAILABLE,
                               MQTT_RC_SERVER_BUSY,        MQTT_RC_QUOTA_EXCEEDED,
                               MQTT_RC_USE_ANOTHER_SERVER, MQTT_RC_CONNECTION_RATE_EXCEEDED};
  return std::ranges::count(passing, reason) != 0;
}

const char* advice_on(int reason) {
  switch (reason) {
    case MQTT_RC_BAD_USERNAME_OR_PASSWORD:
    case MQTT_RC_NOT_AUTHORIZED:
      return " (check the username, the password and the client_id)";
    case MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION:
      return " (try the other mqtt::Version)";
    default:
      return "";
  }
}

}  // namespace

bool MqttIdClaim::take(const mqtt::Broker& broker, const std::string& id) {
  if (id.empty()) return true;
  std::string key = tcp::Endpoint{broker.host, broker.port}.text() + ' ' + id;
  const std::lock_guard lock{claimed_ids().mutex};
  if (!claimed_ids().keys.insert(key).second) return false;
  key_ = std::move(key);
  return true;
}

void MqttIdClaim::release() noexcept {
  const std::lock_guard lock{claimed_ids().mutex};
  claimed_ids().keys.erase(std::exchange(key_, {}));
}

void MqttClient::check(const mqtt::Broker& broker, const std::optional<mqtt::Message>& will) {
  require(!broker.host.empty() && broker.host.find('/') == std::string::npos,
          "an MQTT broker's host is a name or an address, such as 127.0.0.1, and not a URL");
  require(broker.port > 0 && broker.port <= highest_port, "an MQTT broker's port is from 1 to 65535");
  require(broker.keep_alive.count() > 0 && broker.keep_alive.count() <= UINT16_MAX,
          "keep_alive must be from 1 to 65,535 seconds");
  require(broker.connect_timeout > Duration::zero(), "connect_timeout must be above zero");
  require(broker.password.empty() || !broker.username.empty() || broker.version == mqtt::Version::v5,
          "MQTT 3.1.1 takes no password without a username");
  backoff_of(broker);
  MqttCodec::check_text(broker.client_id, "a client_id");
  MqttCodec::check_text(broker.username, "a username");
  if (!will) return;
  MqttCodec::check(*will);
  require(will->payload.size() <= UINT16_MAX, "the payload of a will has up to 65,535 bytes");
}

MqttClient::MqttClient(mqtt::Broker broker, MqttIdentity identity, IfIdIsTaken rule, StateReporter reporter)
    : reporter_(std::move(reporter)), broker_(std::move(broker)), identity_(std::move(identity)) {
  const std::string wanted = identity_.client_id;
  for (int number = 2; !claim_.take(broker_, identity_.client_id); ++number) {
    if (rule == IfIdIsTaken::refuse) {
      throw Error{"another stream of this program has the client_id \"" + wanted + "\" at " + the_broker() +
                  " (give each its own, or give one source all the filters)"};
    }
    identity_.client_id = wanted + std::to_string(number);
  }
}

std::string MqttClient::the_broker() const {
  return "the broker at " + tcp::Endpoint{broker_.host, broker_.port}.text();
}

void MqttClient::stop(const std::exception_ptr& cause, Duration within) noexcept {
  if (cause && !holds<Cancelled>(cause)) stream_failed_ = true;
  doorbell_.stop_within(within);
}

void MqttClient::run() noexcept {
  std::exception_ptr failure;
  try {
    keep_connected();
  } catch (...) {
    failure = std::current_exception();
  }
  codec_.reset();
  socket_.reset();
  claim_.release();
  reporter_.closed(failure);
  ended(failure);
}

void MqttClient::keep_connected() {
  const Backoff backoff = backoff_of(broker_);
  for (std::size_t waits = 0; !doorbell_.stopped(); ++waits) {
    try {
      converse();
      return take_leave();
    } catch (const IoError&) {
      if (doorbell_.stopped()) return;
      reporter_.disconnected(std::current_exception());
    }
    codec_.reset();
    socket_.reset();
    connection_lost();

    // A broker that hangs up on each connection at once is not called any more often than one that is down.
    const TimePoint now = steady_clock::now();
    if (now - std::exchange(accepted_at_, std::nullopt).value_or(now) >= std::chrono::seconds{1}) waits = 0;
    const TimePoint next_try = later(now, backoff.wait(waits));
    while (!doorbell_.stopped() && steady_clock::now() < next_try) doorbell_.wait(next_try);
  }
}

/// Connects, and serves that connection until the client is stopped.
void MqttClient::converse() {
  const TimePoint deadline = later(steady_clock::now(), broker_.connect_timeout);
  socket_.emplace(broker_, doorbell_, deadline);
  codec_.emplace(broker_, identity_);
  socket_->send(codec_->take_output());

  while (!doorbell_.stopped()) {
    const bool reads = handle_packets();
    if (accepted_at_) {
      work();
    } else if (steady_clock::now() >= deadline) {
      throw IoError{the_broker() + " did not answer", ETIMEDOUT};
    }
    codec_->feed(socket_->exchange(accepted_at_ ? keep_alive(reads) : deadline, reads));
  }
}

/// Returns whether it is ready for more bytes.
bool MqttClient::handle_packets() {
  while (!accepted_at_ || takes_packets()) {
    std::optional<MqttCodec::Packet> packet = codec_->decode();
    if (!packet) return true;
    if (const auto* const answer = std::get_if<MqttCodec::Connack>(&*packet)) {
      handle(*answer);
    } else if (const auto* const notice = std::get_if<MqttCodec::Disconnect>(&*packet)) {
      throw IoError{the_broker() + " hung up", MqttCodec::text_of(notice->reason),
                    std::errc::connection_aborted};
    } else {
      received(std::move(*packet));
    }
  }
  return false;
}

void MqttClient::handle(const MqttCodec::Connack& answer) {
  if (answer.reason != MQTT_RC_SUCCESS) {
    const std::string refusal = the_broker() + " refused the connection";
    const std::string reason = MqttCodec::text_of(answer.reason);
    if (may_pass(answer.reason)) throw IoError{refusal, reason, std::errc::connection_refused};
    throw mqtt::Refused{refusal + ": " + reason + advice_on(answer.reason)};
  }
  accepted_at_ = reading_since_ = steady_clock::now();
  ping_interval_ = answer.keep_alive.count() > 0 ? answer.keep_alive : broker_.keep_alive;
  next_ping_ = *accepted_at_ + ping_interval_;
  accepted(answer.session_present);
}

/// Pings, also while a stalled stream keeps it from reading the answers. Returns when to call it again.
TimePoint MqttClient::keep_alive(bool reads) {
  const TimePoint now = steady_clock::now();
  if (now >= next_ping_) {
    socket_->send(MqttCodec::ping);
    next_ping_ = now + ping_interval_;
  }
  if (!reads) reading_since_ = now;
  const TimePoint give_up = std::max(socket_->last_heard(), reading_since_) + ping_interval_ * 3 / 2;
  if (now >= give_up) throw IoError{the_broker() + " answers no ping", ETIMEDOUT};
  return std::min(next_ping_, give_up);
}

/// Sends what is left, and reads on until the broker hangs up, which throws. A close with unread bytes would
/// reset the connection, and the broker might then miss the last acknowledgements.
void MqttClient::take_leave() {
  if (!accepted_at_) return;
  work();
  if (!stream_failed_) {
    codec_->disconnect();  // which withdraws the will
    socket_->send(codec_->take_output());
  }
  const TimePoint deadline = steady_clock::now() + std::chrono::seconds{1};
  while (steady_clock::now() < deadline) {
    if (!socket_->has_unsent()) socket_->shut();
    socket_->exchange(deadline, true);
  }
}

}  // namespace penstock::detail
