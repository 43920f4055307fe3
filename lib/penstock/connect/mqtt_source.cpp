#include <penstock/connect/detail/mqtt_client.hpp>
#include <penstock/connect/mqtt.hpp>
#include <penstock/core/channel/channel.hpp>
#include <penstock/core/marks/starvation.hpp>

#include <algorithm>
#include <functional>

namespace penstock::detail {
namespace {

struct MqttSubscription {
  mqtt::Broker broker;
  std::vector<std::string> filters;
  mqtt::SourceOptions options;
};

/// The filter that the topics of a subscription match.
std::string topics_of(const std::string& filter) {
  constexpr std::string_view shared = "$share/";
  if (!filter.starts_with(shared)) return filter;
  const std::size_t slash = filter.find('/', shared.size());
  return slash == std::string::npos ? "" : filter.substr(slash + 1);
}

/// The client of a source. It holds each acknowledgement back until the stream says that its message is safe.
class MqttSubscriber final : public MqttClient, public std::enable_shared_from_this<MqttSubscriber> {
 public:
  MqttSubscriber(const MqttSubscription& asked, const std::string& name)
      : MqttClient(asked.broker, {asked.broker.client_id, asked.options.session_expiry, asked.options.will},
                   IfIdIsTaken::refuse, {asked.options.monitor, name}),
        filters_(asked.filters),
        qos_(asked.options.qos) {
    std::ranges::transform(filters_, std::back_inserter(topics_), topics_of);
  }

  Channel<mqtt::Message>& inbox() { return *inbox_; }

  /// The first `count` messages of the inbox are safe.
  void acknowledge(std::uint64_t count) {
    safe_ = count;
    doorbell_.ring();
    if (jammed_until_ != 0) inbox_->wake_reader();
  }
  /// Whether the broker has used up MQTT's packet ids, and none of their messages is safe. The source is
  /// woken when that changes.
  [[nodiscard]] bool is_jammed() const { return safe_ < jammed_until_; }
  [[nodiscard]] std::uint64_t unacknowledged() const {
    const std::uint64_t safe = safe_;  // first, as it follows the other
    return taken_ - safe;
  }

 private:
  struct HeldAcknowledgement {
    std::uint64_t due_at;  // a count of safe messages
    std::string packet;
  };

  void accepted(bool session_present) override {
    // To subscribe again would bring the retained messages again.
    if (session_present && subscribed_) return reporter_.connected();
    subscribed_ = false;
    codec_->subscribe(filters_, qos_);
    socket_->send(codec_->take_output());
  }

  void received(MqttCodec::Packet&& packet) override {
    if (auto* const message = std::get_if<mqtt::Message>(&packet)) take(std::move(*message));
    if (const auto* const answer = std::get_if<MqttCodec::Suback>(&packet)) check_granted(answer->reasons);
  }

  void check_granted(const std::vector<int>& reasons) {
    for (std::size_t i = 0; i < std::min(reasons.size(), filters_.size()); ++i) {
      const std::string refusal = the_broker() + " refused the filter \"" + filters_[i] + '"';
      if (MqttCodec::is_failure(reasons[i]))
        throw mqtt::Refused{refusal + ": " + MqttCodec::text_of(reasons[i])};
      if (reasons[i] < static_cast<int>(qos_)) {
        throw mqtt::Refused{refusal + " at QoS 1 (if messages may be lost, ask for Qos::at_most_once)"};
      }
    }
    subscribed_ = true;
    reporter_.connected();
  }

  void take(mqtt::Message&& message) {
    if (is_asked_for(message.topic)) {
      ++taken_;
      const Future<Offer> offer = inbox_->offer(std::move(message));
      if (!offer.ready()) wait_for(offer);
    } else if (!std::exchange(told_of_strays_, true)) {
      reporter_.log("skips messages, such as to \"" + message.topic +
                    "\", that its session gets for a filter which it no longer has");
    }

    std::string packet = codec_->take_output();
    if (!packet.empty()) held_.push({taken_, std::move(packet)});  // QoS 0 has none
    note_if_jammed();
  }

  /// A session keeps the subscriptions of earlier runs, and MQTT has no way to list or to clear them.
  [[nodiscard]] bool is_asked_for(const std::string& topic) const {
    return std::ranges::any_of(topics_, [&](const std::string& filter) {
      // Brokers have prefixes of their own, such as $queue/, which are not part of the topics.
      return filter.starts_with('$') || MqttCodec::matches(filter, topic);
    });
  }

  void wait_for(const Future<Offer>& offer) {
    waiting_offer_ = offer;
    offer.on_ready([self = weak_from_this()](const Future<Offer>& /*offer*/) {
      if (const auto client = self.lock()) client->doorbell_.ring();
    });
  }
  bool takes_packets() override { return !waiting_offer_ || waiting_offer_->ready(); }

  void work() override {
    const std::uint64_t safe = safe_;
    while (!held_.empty() && held_.front().due_at <= safe) socket_->send(held_.pop().packet);
    note_if_jammed();
  }

  void note_if_jammed() {
    const std::uint64_t until = held_.size() >= UINT16_MAX ? held_.front().due_at : 0;
    if (jammed_until_.exchange(until) != until) inbox_->wake_reader();
  }

  void connection_lost() override {
    held_.clear();
    note_if_jammed();
  }
  void ended(const std::exception_ptr& failure) noexcept override { inbox_->close(failure); }

  const std::vector<std::string> filters_;
  const mqtt::Qos qos_;
  std::vector<std::string> topics_;
  const std::shared_ptr<Channel<mqtt::Message>> inbox_ =
      std::make_shared<Channel<mqtt::Message>>("mqtt::source", Bounds{4096, true});
  std::atomic<std::uint64_t> safe_{0};
  std::atomic<std::uint64_t> taken_{0};
  std::atomic<std::uint64_t> jammed_until_{0};  // a count of safe messages

  // For the client's thread.
  std::optional<Future<Offer>> waiting_offer_;
  Fifo<HeldAcknowledgement> held_;
  bool subscribed_ = false;
  bool told_of_strays_ = false;
};

class MqttSource : public Stage<void, mqtt::Message> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::complete;
  static constexpr bool stateless = true;  // its session has its position

  explicit MqttSource(MqttSubscription subscription) : subscription_(std::move(subscription)) {}

  void start(Context& context) {
    const auto client = std::make_shared<MqttSubscriber>(subscription_, context.name());
    // The last acknowledgements come after the stage has ended.
    client_ = handle_to(client, [](MqttSubscriber& last) { last.stop(nullptr); });
    run_on_own_thread(context, client);
  }
  void end(const std::exception_ptr& cause) {
    if (client_) client_->stop(cause, patience_after(cause));
  }

  Ack ready(auto& next) {
    Context& context = next.context();
    const auto is_wanted = [&](const mqtt::Message& /*any*/) { return next.wants(); };
    while (std::optional<mqtt::Message> message = client_->inbox().take(context, is_wanted)) {
      ++emitted_;
      starvation_.end();
      if (next.push(std::move(*message)) == Ack::stop) return Ack::stop;
      if (needs_mark(context)) {
        context.mark_soon();
        return Ack::pause;
      }
      if (!context.keep_going()) return Ack::pause;
    }
    if (client_->inbox().drained()) return next.fail(*client_->inbox().ending());
    if (next.wants()) wait_for_broker(context);
    return Ack::pause;
  }

  std::function<void()> acknowledgement() {
    if (std::exchange(marked_, emitted_) == emitted_) return {};
    return [client = client_, count = emitted_] { client->acknowledge(count); };
  }

 private:
  /// No broker is known to have a smaller window.
  static constexpr std::uint64_t least_window = 10;

  /// The broker may be waiting for an acknowledgement, and a mark at the end of its window may wait for the
  /// rest of a batch. So each window has several marks.
  [[nodiscard]] bool needs_mark(const Context& context) const {
    const std::uint64_t unmarked = emitted_ - marked_;
    return !context.is_saved() && unmarked >= std::max<std::uint64_t>(client_->unacknowledged() / 4, 2);
  }

  /// All has been emitted, and more is wanted. The broker's window may be full.
  void wait_for_broker(Context& context) {
    const bool has_small_window = subscription_.broker.version == mqtt::Version::v3_1_1;
    if (context.is_saved()) {
      // Saves are costly, so with a wide window it asks only when the broker has never sent more.
      if (emitted_ - marked_ < (has_small_window ? least_window : widest_window_)) return;
      widest_window_ = emitted_ - marked_;
      return context.mark_soon();
    }
    if (client_->unacknowledged() < (has_small_window ? least_window : UINT16_MAX)) return;
    const auto plight = [this] {
      return "has " + std::to_string(client_->unacknowledged()) +
             " messages that are not yet safe, and its broker may send no more until they are (if they wait "
             "in a batch, a fold or half a frame, use a smaller one, MQTT 5, Checkpoints or forgettable())";
    };
    // A smaller window of the broker's own cannot be told from a topic that is silent.
    if (starvation_.lasts(context, plight) && client_->is_jammed()) client_->inbox().wait_passively(context);
  }

  MqttSubscription subscription_;
  std::shared_ptr<MqttSubscriber> client_;
  std::uint64_t widest_window_ = least_window;
  Starvation starvation_;
  std::uint64_t emitted_ = 0;
  std::uint64_t marked_ = 0;
};

}  // namespace
}  // namespace penstock::detail

namespace penstock::mqtt {

Source<Message> source(Broker broker, std::vector<std::string> filters, SourceOptions options, Where where) {
  detail::MqttClient::check(broker, options.will);
  require(options.session_expiry.count() >= 0, "session_expiry cannot be negative");
  require(!broker.client_id.empty() || options.session_expiry.count() == 0,
          "mqtt::source needs a client_id, under which the broker keeps its messages while it is away (to do "
          "without, set session_expiry to zero)");
  require(!filters.empty(), "mqtt::source needs a filter");
  for (const std::string& filter : filters) {
    detail::MqttCodec::check_filter(filter);
    require(!detail::topics_of(filter).empty(), "a shared subscription is written $share/GROUP/FILTER");
  }
  return penstock::source::make<detail::MqttSource>(
      {"mqtt::source", where},
      detail::MqttSubscription{std::move(broker), std::move(filters), std::move(options)});
}

}  // namespace penstock::mqtt
