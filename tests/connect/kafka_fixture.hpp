#pragma once

#include <penstock/connect/kafka.hpp>

#include <cstdlib>
#include <random>

#include "broker_fixture.hpp"
#include "mock_cluster.hpp"

namespace penstock::kafka_test {

using kafka::Record;
using testing::HasSubstr;
using Records = std::vector<Record>;
using Offsets = std::array<std::int64_t, 4>;

inline constexpr kafka::Time noon{1'700'049'600'000ms};
/// Keys for the partitions 0 to 3 of 4, by murmur2, as in the clients for Java.
inline const std::array<std::string, 4> keys{"21", "cat", "foobar", "abc"};

/// Null for the mock cluster.
inline const char* const real_brokers = std::getenv("PENSTOCK_KAFKA_BROKERS");

/// The mock takes all but a second of the session's timeout for a rebalance.
inline kafka::SourceOptions group_of(const std::string& name, const ConnectionMonitor& monitor = {}) {
  const char* const timeout = real_brokers == nullptr ? "3000" : "6000";
  return {.group = name,
          .settings = {{"session.timeout.ms", timeout},
                       {"max.poll.interval.ms", timeout},
                       {"heartbeat.interval.ms", "100"}},
          .monitor = monitor};
}

/// A topic of 4 partitions, and a group of the same name.
class Kafka : public testing::Test {
 protected:
  Kafka() { create(topic); }

  void create(const std::string& name) const {
    if (real_brokers == nullptr)
      return static_cast<void>(rd_kafka_mock_topic_create(mock.get(), name.c_str(), 4, 1));
    rd_kafka_NewTopic_t* wanted = rd_kafka_NewTopic_new(name.c_str(), 4, -1, nullptr, 0);
    const detail::KafkaQueue answers{rd_kafka_queue_new(observer.get())};
    rd_kafka_CreateTopics(observer.get(), &wanted, 1, nullptr, answers.get());
    rd_kafka_event_destroy(rd_kafka_queue_poll(answers.get(), 30'000));
    rd_kafka_NewTopic_destroy(wanted);
  }

  Future<std::uint64_t> writing(Records records, const kafka::SinkOptions& options = {}) {
    const Source<Record> all = source::from(std::move(records));
    return (all | kafka::sink(cluster, options)).run(rt);
  }
  void write(const Records& records) { EXPECT_EQ(writing(records).get(), records.size()); }
  /// `count` records for each partition.
  [[nodiscard]] Records spread(std::size_t count) const {
    Records records;
    for (std::size_t i = 0; i < 4 * count; ++i) {
      records.push_back({topic, keys.at(i % 4), std::to_string(i), {}, noon + i * 1ms});
    }
    return records;
  }

  /// The group's offsets, with -1 for none.
  [[nodiscard]] Offsets committed() const {
    const detail::KafkaOwned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> list{
        rd_kafka_topic_partition_list_new(4)};
    rd_kafka_topic_partition_list_add_range(list.get(), topic.c_str(), 0, 3);
    EXPECT_EQ(rd_kafka_committed(observer.get(), list.get(), 30'000), RD_KAFKA_RESP_ERR_NO_ERROR);
    Offsets offsets{};
    for (std::size_t i = 0; i < 4; ++i) offsets.at(i) = std::max<std::int64_t>(list->elems[i].offset, -1);
    return offsets;
  }

  const std::string topic = "penstock-" + std::to_string(std::random_device{}());
  CapturedLog log;
  MockCluster mock;
  kafka::Cluster cluster{.brokers = real_brokers == nullptr ? mock.brokers() : real_brokers};
  KafkaHandle observer = kafka_handle(
      RD_KAFKA_CONSUMER, detail::configure_kafka({{"group.id", topic}, {"log_level", "0"}}, cluster, {}));
  Runtime rt{{.threads = 2}};
};

/// For the tests that have the mock misbehave.
class KafkaMock : public Kafka {
 protected:
  void SetUp() override {
    if (real_brokers != nullptr) GTEST_SKIP() << "this needs the mock cluster";
  }

  enum Request : std::int16_t {
    produce = 0,
    join_group = 11,
    init_producer_id = 22
  };  // their keys in the protocol
  void answer_next(Request request, rd_kafka_resp_err_t error) {
    rd_kafka_mock_push_request_errors_array(mock.get(), request, 1, &error);
  }
};

}  // namespace penstock::kafka_test
