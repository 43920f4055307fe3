#include <penstock/connect/detail/kafka_partition.hpp>

#include <penstock/core/support/timed_wait.hpp>

#include <algorithm>

namespace penstock::detail {
namespace {

std::string text_of(const void* bytes, std::size_t size) {
  return bytes == nullptr ? std::string{} : std::string{static_cast<const char*>(bytes), size};
}

std::vector<kafka::Header> headers_of(const rd_kafka_message_t& message) {
  std::vector<kafka::Header> found;
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return found;
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  while (rd_kafka_header_get_all(headers, found.size(), &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    found.push_back({name, text_of(value, size)});
  }
  return found;
}

}  // namespace

KafkaPartition::KafkaPartition(KafkaClient& client, rd_kafka_t* handle, std::string topic,
                               std::int32_t number)
    : client_(client),
      handle_(handle),
      topic_(std::move(topic)),
      number_(number),
      queue_(rd_kafka_queue_get_partition(handle, topic_.c_str(), number)) {
  if (!queue_) throw Error{"librdkafka has no queue for the partition " + name()};
  rd_kafka_queue_forward(queue_.get(), nullptr);
}

void KafkaPartition::read_by(std::shared_ptr<KafkaInbox> inbox) {
  inbox_ = std::move(inbox);
  const auto no_longer_empty = [](rd_kafka_t*, void* reader) { static_cast<KafkaInbox*>(reader)->notify(); };
  rd_kafka_queue_cb_event_enable(queue_.get(), no_longer_empty, inbox_.get());
}

bool KafkaPartition::fetch(Fifo<kafka::Record>& records, std::int64_t first) {
  const std::lock_guard lock{mutex_};
  if (!queue_) return true;
  // One at a time, as librdkafka's calls for batches can lose records in a rebalance.
  while (records.size() < 64) {
    const KafkaMessage message{rd_kafka_consume_queue(queue_.get(), 0)};
    if (!message) return !records.empty() || is_at_end();
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      handle_error(*message, first);
      continue;
    }
    take(*message, records, first);

    bytes_taken_ += message->len;
    if (++records_taken_ >= prefetch_records / 4 || bytes_taken_ >= prefetch_bytes / 4) {
      records_taken_ = bytes_taken_ = 0;
      has_room_ = true;
      client_.interrupt();
      if (!records.empty()) break;  // which bounds their bytes
    }
  }
  return true;
}

void KafkaPartition::take(const rd_kafka_message_t& message, Fifo<kafka::Record>& records,
                          std::int64_t first) {
  fetched_ = message.offset + 1;
  if (message.offset < first) return;
  const std::int64_t time = std::max<std::int64_t>(rd_kafka_message_timestamp(&message, nullptr), 0);
  records.push({.topic = topic_,
                .key = text_of(message.key, message.key_len),
                .value = text_of(message.payload, message.len),
                .headers = headers_of(message),
                .time = kafka::Time{std::chrono::milliseconds{time}},
                .tombstone = message.payload == nullptr,
                .partition = number_,
                .offset = message.offset});
}

void KafkaPartition::handle_error(const rd_kafka_message_t& message, std::int64_t first) {
  switch (message.err) {
    case RD_KAFKA_RESP_ERR__PARTITION_EOF:
      fetched_ = message.offset;
      if (fetched_ >= first) return;
      throw kafka::Refused{"the partition " + name() + " ends at offset " + std::to_string(fetched_) +
                           ", but this stream has read it up to " + std::to_string(first) +
                           " (if the topic was made anew, start without the old checkpoints)"};
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    // librdkafka would skip these records.
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
      throw kafka::Refused{"cannot read the partition " + name() + ": " + rd_kafka_message_errstr(&message)};
    default:
      if (std::exchange(last_error_, message.err) == message.err) return;
      log_message("kafka::source keeps trying to read " + name() + ": " + rd_kafka_message_errstr(&message));
  }
}

/// As of the last fetch. librdkafka's own word for that comes only after one more.
bool KafkaPartition::is_at_end() const {
  std::int64_t low = none;
  std::int64_t high = none;
  rd_kafka_get_watermark_offsets(handle_, topic_.c_str(), number_, &low, &high);
  return fetched_ != none && fetched_ >= high;
}

void KafkaPartition::stop_at(std::int64_t offset) {
  const std::lock_guard lock{mutex_};
  stopped_at_ = offset;
  settled_.notify_all();
}

bool KafkaPartition::is_settled() {
  const std::lock_guard lock{mutex_};
  return safe_ >= stopped_at_;
}

void KafkaPartition::acknowledge(std::int64_t offset) {
  const std::lock_guard lock{mutex_};
  safe_ = std::max(safe_, offset);
  settled_.notify_all();
}

std::int64_t KafkaPartition::safe() {
  const std::lock_guard lock{mutex_};
  return safe_;
}

void KafkaPartition::revoke() noexcept {
  {
    const std::lock_guard lock{mutex_};
    if (queue_) rd_kafka_queue_cb_event_enable(queue_.get(), nullptr, nullptr);
    queue_.reset();
  }
  is_revoked_ = true;
  if (inbox_) std::exchange(inbox_, nullptr)->notify();
}

void KafkaPartition::wait_until_safe(TimePoint deadline) {
  std::unique_lock lock{mutex_};
  wait_by(settled_, lock, deadline, [this] { return safe_ >= stopped_at_; });
}

}  // namespace penstock::detail
