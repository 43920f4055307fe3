#pragma once

#include <penstock/connect/detail/kafka_client.hpp>
#include <penstock/core/channel/channel.hpp>
#include <penstock/core/fifo.hpp>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

namespace penstock::detail {

class KafkaPartition;

/// The way from a consumer group to the stage that reads its partitions.
struct KafkaInbox {
  /// Has the stage look at the inbox and at its partitions again.
  void notify() {
    has_news = true;
    partitions.wake_reader();
  }

  /// A failure fails the stage.
  void close(const std::exception_ptr& failure) {
    partitions.close(failure);
    notify();
  }

  Channel<std::shared_ptr<KafkaPartition>> partitions{"kafka::source", Bounds{SIZE_MAX}};
  std::atomic<bool> has_news{true};
};

/// One partition, from its assignment to this consumer until it is revoked. If it is assigned again, that is
/// another object, so nothing that is late for this one can affect it.
///
/// It has a queue of its own in librdkafka, which fetches no more once that is full. So backpressure needs no
/// pause, which would discard what was fetched, and the group's thread goes on polling.
class KafkaPartition {
 public:
  /// An offset that is not yet known.
  static constexpr std::int64_t none = -1;
  /// librdkafka's queue holds so much, and one fetch.
  static constexpr std::size_t prefetch_records = 16384;
  static constexpr std::size_t prefetch_bytes = std::size_t{2} << 20U;

  KafkaPartition(KafkaClient& client, rd_kafka_t* handle, std::string topic, std::int32_t number);

  [[nodiscard]] const std::string& topic() const { return topic_; }
  [[nodiscard]] std::int32_t number() const { return number_; }
  /// Such as `orders-3`.
  [[nodiscard]] std::string name() const { return topic_ + '-' + std::to_string(number_); }

  // For the stage.
  /// Adds some of the records from offset `first` on to `records`, which is empty. Returns false if none has
  /// come although the partition has more. The inbox is notified when any comes.
  bool fetch(Fifo<kafka::Record>& records, std::int64_t first);
  [[nodiscard]] bool is_revoked() const { return is_revoked_; }
  /// Says, after a revocation, that nothing from `offset` on will be emitted.
  void stop_at(std::int64_t offset);
  /// Whether all before that offset is safe.
  [[nodiscard]] bool is_settled();
  /// All before `offset` is safe. For any thread.
  void acknowledge(std::int64_t offset);

  // For the group's thread.
  void read_by(std::shared_ptr<KafkaInbox> inbox);
  /// Ends its reading, and its use of librdkafka.
  void revoke() noexcept;
  /// Waits, after `revoke`, until all that was emitted is safe.
  void wait_until_safe(TimePoint deadline);
  [[nodiscard]] std::int64_t safe();
  /// Whether its queue has gained room since this was last asked.
  bool take_room() { return has_room_.exchange(false); }

  std::int64_t committed = none;
  std::string metadata;  // goes with each commit

 private:
  void take(const rd_kafka_message_t& message, Fifo<kafka::Record>& records, std::int64_t first);
  void handle_error(const rd_kafka_message_t& message, std::int64_t first);
  [[nodiscard]] bool is_at_end() const;

  KafkaClient& client_;
  rd_kafka_t* const handle_;
  const std::string topic_;
  const std::int32_t number_;
  std::shared_ptr<KafkaInbox> inbox_;
  std::atomic<bool> is_revoked_{false};
  std::atomic<bool> has_room_{false};

  std::mutex mutex_;
  KafkaQueue queue_;  // null once it is revoked
  std::int64_t fetched_ = none;
  std::size_t records_taken_ = 0;  // since the group was last told of room
  std::size_t bytes_taken_ = 0;
  rd_kafka_resp_err_t last_error_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::int64_t safe_ = none;
  std::int64_t stopped_at_ = INT64_MAX;
  std::condition_variable settled_;
};

}  // namespace penstock::detail
