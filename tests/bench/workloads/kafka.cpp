// Records of 100 bytes, to and from librdkafka's mock cluster. The hand loops are bare librdkafka: an
// idempotent producer, and a consumer that commits whatever it has polled, with a prefetch queue that is
// never full.
#include <penstock/connect/kafka.hpp>
#include <penstock/flow/map.hpp>
#include <penstock/flow/take.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/for_each.hpp>
#include <penstock/source/iota.hpp>

#include <atomic>

#include "connect/mock_cluster.hpp"
#include "workload.hpp"
#include "workloads/stall.hpp"

namespace bench {
namespace {

using namespace penstock;

const std::string value(100, 'x');

struct Setup {
  /// The mock keeps some 40,000 records of a partition.
  explicit Setup(i64 count) {
    rd_kafka_mock_topic_create(mock.get(), "numbers", static_cast<int>(std::max<i64>(4, count / 30'000)), 1);
  }

  i64 write(i64 count) {
    const auto record = flow::map([](i64 number) {
      return kafka::Record{"numbers", std::to_string(number), value};
    });
    return static_cast<i64>((source::iota(i64{0}, count) | record | kafka::sink(cluster)).run(rt).get());
  }

  MockCluster mock;
  kafka::Cluster cluster{.brokers = mock.brokers()};
  Runtime rt;
};

void time_sink(i64 count) {
  Setup setup{0};
  peer::time(count, "ns/record", [&] { return setup.write(count); });
}

void time_bare_sink(i64 count) {
  const Setup setup{0};
  peer::time(count, "ns/record", [&] {
    i64 delivered = 0;
    auto configuration = detail::configure_kafka({{"enable.idempotence", "true"}}, setup.cluster, {});
    rd_kafka_conf_set_opaque(configuration.get(), &delivered);
    rd_kafka_conf_set_dr_msg_cb(
        configuration.get(), [](rd_kafka_t*, const rd_kafka_message_t* report, void* sum) {
          *static_cast<i64*>(sum) += report->err == RD_KAFKA_RESP_ERR_NO_ERROR ? 1 : 0;
        });
    const KafkaHandle producer = kafka_handle(RD_KAFKA_PRODUCER, std::move(configuration));
    for (i64 number = 0; number < count; ++number) {
      const std::string key = std::to_string(number);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"  // librdkafka's macros are statement expressions
      while (rd_kafka_producev(producer.get(), RD_KAFKA_V_TOPIC("numbers"),
                               RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                               RD_KAFKA_V_KEY(key.data(), key.size()),
                               RD_KAFKA_V_VALUE(const_cast<char*>(value.data()), value.size()),
                               RD_KAFKA_V_END) == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
        rd_kafka_poll(producer.get(), 1);
      }
#pragma GCC diagnostic pop
      if (number % 1024 == 0) rd_kafka_poll(producer.get(), 0);
    }
    rd_kafka_flush(producer.get(), -1);
    return delivered;
  });
}

// Both consumers are timed from their assignment, which the mock gives after 3 s, to their last record.
void time_source(i64 count) {
  Setup setup{count};
  setup.write(count);
  std::atomic<i64> assigned_at = 0;
  const kafka::SourceOptions options{.group = "bench"};
  (options.monitor.state() | flow::take(2) | sink::for_each([&](const auto&) {
     assigned_at = peer::now();
   })).run(setup.rt);

  i64 ended_at = 0;
  i64 checksum = 0;
  const auto check = sink::for_each([&](const kafka::Record& record) {
    if (record.value.size() == value.size() && ++checksum == count) ended_at = peer::now();
  });
  (kafka::source(setup.cluster, "numbers", options) | flow::take(count) | check).run(setup.rt).get();
  peer::report(static_cast<double>(ended_at - assigned_at) / count, "ns/record", checksum);
}

void time_bare_source(i64 count) {
  Setup setup{count};
  setup.write(count);
  auto configuration = detail::configure_kafka({{"group.id", "bench"},
                                                {"auto.offset.reset", "earliest"},
                                                {"fetch.wait.max.ms", "50"},
                                                {"queued.min.messages", "10000000"},
                                                {"queued.max.messages.kbytes", "2000000"}},
                                               setup.cluster, {});
  static i64 assigned_at = 0;
  rd_kafka_conf_set_rebalance_cb(configuration.get(), [](rd_kafka_t* consumer, rd_kafka_resp_err_t what,
                                                         rd_kafka_topic_partition_list_t* list, void*) {
    assigned_at = peer::now();
    rd_kafka_assign(consumer, what == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS ? list : nullptr);
  });
  const KafkaHandle consumer = kafka_handle(RD_KAFKA_CONSUMER, std::move(configuration));
  rd_kafka_poll_set_consumer(consumer.get());
  rd_kafka_topic_partition_list_t* const topics = rd_kafka_topic_partition_list_new(1);
  rd_kafka_topic_partition_list_add(topics, "numbers", RD_KAFKA_PARTITION_UA);
  rd_kafka_subscribe(consumer.get(), topics);
  rd_kafka_topic_partition_list_destroy(topics);

  i64 checksum = 0;
  while (checksum < count) {
    const detail::KafkaMessage message{rd_kafka_consumer_poll(consumer.get(), 100)};
    if (message && message->len == value.size()) ++checksum;
  }
  peer::report(static_cast<double>(peer::now() - assigned_at) / count, "ns/record", checksum);
  rd_kafka_consumer_close(consumer.get());
}

// The size is the length of the stall in milliseconds. The group allows 3 s between polls, and librdkafka
// logs it if a member has to leave for that.
void weigh_stalled_source(i64 milliseconds) {
  Setup setup{0};
  setup.write(150'000);
  std::atomic<i64> logged = 0;
  const LogHandler outer = set_log_handler([&](std::string_view) { ++logged; });
  const kafka::SourceOptions options{.group = "bench",
                                     .settings = {{"session.timeout.ms", "3000"},
                                                  {"heartbeat.interval.ms", "500"},
                                                  {"max.poll.interval.ms", "3000"}}};
  const auto assigned = (options.monitor.state() | flow::take(2) | sink::ignore()).run(setup.rt);

  const i64 before = peer::resident_bytes();
  const auto run =
      (kafka::source(setup.cluster, "numbers", options) | stall_after<kafka::Record>(1)).run(setup.rt);
  assigned.get();
  std::this_thread::sleep_for(std::chrono::milliseconds{milliseconds});
  peer::report(static_cast<double>(peer::resident_bytes() - before), "bytes",
               run.ready() ? -1 : logged.load(), "size in ms; 4 partitions");
  run.cancel();
  run.wait();
  set_log_handler(outer);
}

const Registration kafka_sink{{"kafka_sink", 200'000, time_sink, std::identity{}, time_bare_sink}};
const Registration kafka_source{{"kafka_source", 200'000, time_source, std::identity{}, time_bare_source}};
const Registration kafka_stalled{{"kafka_stalled", 1000, weigh_stalled_source, [](i64) { return 0; }}};

}  // namespace
}  // namespace bench
