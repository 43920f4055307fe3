#include <penstock/connect/detail/broker_sink.hpp>
#include <penstock/connect/detail/mqtt_client.hpp>
#include <penstock/connect/mqtt.hpp>
#include <penstock/core/channel/channel.hpp>

#include <algorithm>
#include <deque>

namespace penstock::detail {
namespace {

/// The client of a sink. It keeps each message until the broker has it, so it needs no session.
class MqttPublisher final : public MqttClient {
 public:
  struct Settings {
    mqtt::Broker broker;
    mqtt::SinkOptions options;
  };

  MqttPublisher(const Settings& settings, const std::string& name)
      : MqttClient(settings.broker, {client_id_of(settings), {}, settings.options.will},
                   settings.options.client_id.empty() ? IfIdIsTaken::add_number : IfIdIsTaken::refuse,
                   {settings.options.monitor, name}),
        qos_(settings.options.qos) {}

  Deliveries& deliveries() { return deliveries_; }

  bool publish(mqtt::Message&& message) {
    MqttCodec::check(message);
    const bool has_room = deliveries_.add(size_of(message));
    given_.put({std::move(message), deliveries_.round()});
    doorbell_.ring();
    return has_room;
  }

 private:
  struct Outgoing {
    mqtt::Message message;
    Deliveries::Round round;
    int id = 0;
  };

  static constexpr std::size_t most_unconfirmed = 1024;
  static constexpr std::size_t most_sent = 256;  // libmosquitto walks through them all for each one

  static std::string client_id_of(const Settings& settings) {
    if (!settings.options.client_id.empty()) return settings.options.client_id;
    return settings.broker.client_id.empty() ? "" : settings.broker.client_id + "-out";
  }
  static std::size_t size_of(const mqtt::Message& message) {
    return message.topic.size() + message.payload.size();
  }

  void accepted(bool /*session_present*/) override { reporter_.connected(); }

  void work() override {
    if (qos_ == mqtt::Qos::at_most_once && !socket_->has_unsent()) confirm_all_sent();

    for (given_.take_all(batch_); !batch_.empty();) queue_.push_back(batch_.pop());
    for (; sent_ < std::min(queue_.size(), most_sent); ++sent_) {
      queue_[sent_].id = codec_->publish(queue_[sent_].message, qos_);
    }
    socket_->send(codec_->take_output());
  }

  void received(MqttCodec::Packet&& packet) override {
    const auto* const answer = std::get_if<MqttCodec::Puback>(&packet);
    if (answer == nullptr || qos_ == mqtt::Qos::at_most_once) return;
    const auto end = queue_.begin() + static_cast<std::ptrdiff_t>(sent_);
    const auto answered = std::ranges::find(queue_.begin(), end, answer->id, &Outgoing::id);
    if (answered == end) return;
    if (MqttCodec::is_failure(answer->reason)) {
      throw mqtt::Refused{the_broker() + " refused a message to \"" + answered->message.topic +
                          "\": " + MqttCodec::text_of(answer->reason)};
    }
    confirm(answered);
  }

  void connection_lost() override {
    if (qos_ == mqtt::Qos::at_most_once) confirm_all_sent();
    sent_ = 0;
  }

  void ended(const std::exception_ptr& failure) noexcept override { deliveries_.end(failure); }

  void confirm(const std::deque<Outgoing>::iterator& sent) {
    deliveries_.confirm(sent->round, {1, size_of(sent->message)});
    queue_.erase(sent);
    --sent_;
  }
  void confirm_all_sent() {
    while (sent_ > 0) confirm(queue_.begin());
  }

  const mqtt::Qos qos_;
  Deliveries deliveries_{{most_unconfirmed, buffer_bytes}};
  Channel<Outgoing> given_{"mqtt::sink", Bounds{most_unconfirmed}};

  // For the client's thread.
  Fifo<Outgoing> batch_;
  std::deque<Outgoing> queue_;
  std::size_t sent_ = 0;  // so many at the front of the queue have been sent on this connection
};

}  // namespace
}  // namespace penstock::detail

namespace penstock::mqtt {

Sink<Message, Future<std::uint64_t>> sink(Broker broker, SinkOptions options, Where where) {
  detail::MqttClient::check(broker, options.will);
  detail::MqttCodec::check_text(options.client_id, "a client_id");
  return detail::broker_sink<Message, detail::MqttPublisher>({"mqtt::sink", where},
                                                             {std::move(broker), std::move(options)});
}

}  // namespace penstock::mqtt
