#include <penstock/connect/detail/kafka_reader.hpp>

#include <algorithm>

namespace penstock::detail {

void KafkaReader::read_news(Context& context) {
  // Taking leaves the stage's waker in the inbox, which must come before the flag is read.
  bool has_news = false;
  while (auto partition = inbox_->partitions.take(context, [](const auto& /*any*/) { return true; })) {
    const auto position = positions_.try_emplace((*partition)->name(), KafkaPartition::none).first;
    readings_.push_back({std::move(*partition), &position->second});
    has_news = true;
  }
  if (const auto ending = inbox_->partitions.ending(); ending && *ending) std::rethrow_exception(*ending);
  if (!inbox_->has_news.exchange(false) && !has_news) return;

  others_ = {};
  current_ = nullptr;
  waits_until_.reset();
  for (Reading& reading : readings_) {
    if (reading.is_stopped) continue;
    if (reading.partition->is_revoked()) {
      reading.is_stopped = true;
      reading.records = {};
      reading.partition->stop_at(*reading.position);
      context.mark_soon();
      continue;
    }
    if (reading.records.empty()) refill(reading, context);
    if (!reading.records.empty()) others_.push({reading.records.front().time, &reading});
  }
}

void KafkaReader::refill(Reading& reading, const Context& context) {
  if (reading.partition->fetch(reading.records, *reading.position)) return reading.awaited_since.reset();
  if (!reading.awaited_since) reading.awaited_since = context.now();
  waits_until_ = std::max(waits_until_.value_or(TimePoint::min()), later(*reading.awaited_since, idle_));
}

bool KafkaReader::has_next(Context& context) {
  if (inbox_->has_news.load(std::memory_order_relaxed)) read_news(context);
  if (current_ != nullptr) {
    Fifo<kafka::Record>& records = current_->records;
    if (records.empty()) refill(*current_, context);
    if (records.empty()) {
      current_ = nullptr;
    } else if (!others_.empty() && others_.top().time < records.front().time) {
      others_.push({records.front().time, std::exchange(current_, nullptr)});
    }
  }
  if (current_ != nullptr) return true;

  if (others_.empty() || (waits_until_ && !context.reached(*waits_until_))) return false;
  waits_until_.reset();
  current_ = others_.top().reading;
  others_.pop();
  return true;
}

kafka::Record KafkaReader::take_next() {
  *current_->position = current_->records.front().offset + 1;
  return current_->records.pop();
}

std::function<void()> KafkaReader::acknowledgement() {
  readings_.remove_if(
      [](const Reading& reading) { return reading.is_stopped && reading.partition->is_settled(); });
  // It names every partition, as the acknowledgements before it may be skipped.
  std::vector<std::pair<std::shared_ptr<KafkaPartition>, std::int64_t>> offsets;
  bool is_new = false;
  for (Reading& reading : readings_) {
    if (std::exchange(reading.marked, *reading.position) != *reading.position) is_new = true;
    offsets.emplace_back(reading.partition, *reading.position);
  }
  if (!is_new) return {};
  return [offsets = std::move(offsets), membership = membership_] {
    for (const auto& [partition, offset] : offsets) partition->acknowledge(offset);
  };
}

}  // namespace penstock::detail
