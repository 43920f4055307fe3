#include <penstock/connect/detail/broker_sink.hpp>
#include <penstock/connect/detail/kafka_client.hpp>
#include <penstock/connect/kafka.hpp>

#include <array>

namespace penstock::detail {
namespace {

/// The client of a sink. Its stage hands each record straight to librdkafka.
class KafkaProducer final : public KafkaClient {
 public:
  struct Settings {
    kafka::Cluster cluster;
    kafka::SinkOptions options;
  };

  static KafkaConfiguration configure(const Settings& settings) {
    const kafka::Settings defaults{
        {"enable.idempotence", "true"},
        // As Java's clients, so that a key has one partition for all.
        {"partitioner", "murmur2_random"},
        {"message.timeout.ms", "0"},
        {most_records, "100000"},
        {most_kilobytes, "32768"},
    };
    return configure_kafka(defaults, settings.cluster, settings.options.settings);
  }

  KafkaProducer(const Settings& settings, const std::string& name)
      : KafkaProducer(configure(settings), {settings.options.monitor, name}) {}

  Deliveries& deliveries() { return deliveries_; }

  bool publish(kafka::Record&& record) {
    require(!record.topic.empty(), "a Kafka record needs a topic");
    require(record.time >= kafka::Time{}, "the time of a Kafka record cannot be before 1970");
    KafkaOwned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers;
    std::size_t bytes = record.key.size() + record.value.size();
    for (const auto& [name, value] : record.headers) {
      if (!headers) headers.reset(rd_kafka_headers_new(record.headers.size()));
      rd_kafka_header_add(headers.get(), name.data(), std::ssize(name), value.data(), std::ssize(value));
      bytes += name.size() + value.size();
    }

    const Receipt receipt{deliveries_.round(), bytes};
    const bool has_room = deliveries_.add(bytes);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"  // librdkafka's macros are statement expressions
    const rd_kafka_resp_err_t error = rd_kafka_producev(
        handle(), RD_KAFKA_V_TOPIC(record.topic.c_str()), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_KEY(record.key.empty() ? nullptr : record.key.data(), record.key.size()),
        RD_KAFKA_V_VALUE(record.tombstone ? nullptr : record.value.data(), record.value.size()),
        RD_KAFKA_V_TIMESTAMP(record.time.time_since_epoch().count()), RD_KAFKA_V_HEADERS(headers.get()),
        RD_KAFKA_V_OPAQUE(receipt.packed()), RD_KAFKA_V_END);
#pragma GCC diagnostic pop
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
      deliveries_.confirm(receipt.round, {1, bytes});
      refuse(record.topic, bytes, error);
    }
    static_cast<void>(headers.release());  // the message has them now
    return has_room;
  }

 private:
  static constexpr const char* most_records = "queue.buffering.max.messages";
  static constexpr const char* most_kilobytes = "queue.buffering.max.kbytes";

  /// What comes back with a record's delivery report, in the one pointer that librdkafka keeps for it.
  struct Receipt {
    Deliveries::Round round;
    std::size_t bytes;

    [[nodiscard]] void* packed() const { return reinterpret_cast<void*>(bytes * Deliveries::rounds + round); }
    static Receipt unpack(void* packed) {
      const auto number = reinterpret_cast<std::size_t>(packed);
      return {number % Deliveries::rounds, number / Deliveries::rounds};
    }
  };

  /// librdkafka would refuse a record at its limits, so they are lifted, and the sink backpressures there.
  KafkaProducer(KafkaConfiguration configuration, StateReporter reporter)
      : KafkaClient(std::move(reporter)), deliveries_(limit_of(*configuration)) {
    rd_kafka_conf_set(configuration.get(), most_records, "10000000", nullptr, 0);
    const std::string kilobytes = std::to_string(std::min<std::size_t>(INT32_MAX, SIZE_MAX / 1024));
    rd_kafka_conf_set(configuration.get(), most_kilobytes, kilobytes.c_str(), nullptr, 0);
    rd_kafka_conf_set(configuration.get(), "delivery.report.only.error", "false", nullptr, 0);
    rd_kafka_conf_set_events(configuration.get(), RD_KAFKA_EVENT_DR);
    open(RD_KAFKA_PRODUCER, std::move(configuration));
  }

  static Deliveries::Load limit_of(const rd_kafka_conf_t& configuration) {
    const std::size_t records = kafka_setting(configuration, most_records);  // 0 is for no limit
    return {records == 0 ? 10'000'000 : records, 1024 * kafka_setting(configuration, most_kilobytes)};
  }

  [[noreturn]] void refuse(const std::string& topic, std::size_t bytes, rd_kafka_resp_err_t error) const {
    throw_any_fatal_error();
    const bool too_large = error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE;
    throw kafka::Refused{"cannot write a record of " + std::to_string(bytes) + " bytes to \"" + topic +
                         "\": " + rd_kafka_err2str(error) +
                         (too_large ? " (raise message.max.bytes, here and at the broker)" : "")};
  }

  void serve() override {
    if (is_reachable_ && !failed()) reporter_.connected();
    const KafkaOwned<rd_kafka_event_t, rd_kafka_event_destroy> event{rd_kafka_queue_poll(events(), 100)};
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_DR) confirm(*event);
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_ERROR) {
      handle_error(rd_kafka_event_error(event.get()), rd_kafka_event_error_string(event.get()));
    }
  }

  void confirm(rd_kafka_event_t& reports) {
    std::array<Deliveries::Load, Deliveries::rounds> delivered{};
    while (const rd_kafka_message_t* const report = rd_kafka_event_message_next(&reports)) {
      const Receipt receipt = Receipt::unpack(report->_private);
      if (report->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        refuse(rd_kafka_topic_name(report->rkt), receipt.bytes, report->err);
      }
      ++delivered.at(receipt.round).elements;
      delivered.at(receipt.round).bytes += receipt.bytes;
    }
    is_reachable_ = true;
    for (Deliveries::Round round = 0; round < Deliveries::rounds; ++round) {
      deliveries_.confirm(round, delivered.at(round));
    }
  }

  bool close() noexcept override {
    rd_kafka_purge(handle(),
                   RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT | RD_KAFKA_PURGE_F_NON_BLOCKING);
    return true;
  }
  void ended(const std::exception_ptr& failure) noexcept override { deliveries_.end(failure); }

  Deliveries deliveries_;
};

}  // namespace
}  // namespace penstock::detail

namespace penstock::kafka {

Sink<Record, Future<std::uint64_t>> sink(Cluster cluster, SinkOptions options, Where where) {
  detail::KafkaProducer::Settings settings{std::move(cluster), std::move(options)};
  detail::KafkaProducer::configure(settings);  // refuses a bad setting where the blueprint is written
  return detail::broker_sink<Record, detail::KafkaProducer>({"kafka::sink", where}, std::move(settings));
}

}  // namespace penstock::kafka
