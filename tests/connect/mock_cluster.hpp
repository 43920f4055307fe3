#pragma once

#include <penstock/connect/detail/kafka_client.hpp>

#include <librdkafka/rdkafka_mock.h>

#include <stdexcept>
#include <string>

namespace penstock {

using KafkaHandle = detail::KafkaOwned<rd_kafka_t, rd_kafka_destroy>;

/// A bare client of librdkafka.
inline KafkaHandle kafka_handle(rd_kafka_type_t type, detail::KafkaConfiguration configuration) {
  std::string why(512, '\0');
  KafkaHandle handle{rd_kafka_new(type, configuration.release(), why.data(), why.size())};
  if (!handle) throw std::runtime_error{why.c_str()};
  return handle;
}

/// librdkafka's mock cluster, with one broker on loopback. It makes a topic of 4 partitions at its first use,
/// and keeps 5 MB of each partition.
class MockCluster {
 public:
  MockCluster() {
    if (!cluster_) throw std::runtime_error{"cannot start the mock cluster"};
  }

  [[nodiscard]] rd_kafka_mock_cluster_t* get() const { return cluster_.get(); }
  [[nodiscard]] std::string brokers() const { return rd_kafka_mock_cluster_bootstraps(get()); }

 private:
  static KafkaHandle quiet_host() {
    detail::KafkaConfiguration configuration{rd_kafka_conf_new()};
    rd_kafka_conf_set(configuration.get(), "log_level", "3", nullptr, 0);
    return kafka_handle(RD_KAFKA_PRODUCER, std::move(configuration));
  }

  KafkaHandle host_ = quiet_host();
  detail::KafkaOwned<rd_kafka_mock_cluster_t, rd_kafka_mock_cluster_destroy> cluster_{
      rd_kafka_mock_cluster_new(host_.get(), 1)};
};

}  // namespace penstock
