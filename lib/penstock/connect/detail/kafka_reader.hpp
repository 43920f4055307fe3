#pragma once

#include <penstock/connect/detail/kafka_partition.hpp>
#include <penstock/core/operator.hpp>

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <string>
#include <vector>

namespace penstock::detail {

/// The base of a stage that emits the records of the partitions in its inbox, merged by time.
///
/// librdkafka fetches a megabyte of one partition and then of the next, which would make most records late on
/// event time. So the earliest record goes first, and all wait for a partition whose backlog has yet to come.
/// One that is at its end holds nothing back.
class KafkaReader : public Stage<void, kafka::Record> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::complete;

  Ack ready(auto& next) {
    Context& context = next.context();
    read_news(context);
    while (next.wants() && has_next(context)) {
      if (next.push(take_next()) == Ack::stop) return Ack::stop;
      if (!context.keep_going()) break;
    }
    return Ack::pause;
  }

  std::function<void()> acknowledgement();
  void persist(Archive& archive) { archive(positions_); }

 protected:
  KafkaReader(std::shared_ptr<KafkaInbox> inbox, Duration idle) : inbox_(std::move(inbox)), idle_(idle) {}

  std::shared_ptr<KafkaInbox> inbox_;
  /// Each acknowledgement holds this too, as it may come after the stage has gone.
  std::shared_ptr<KafkaClient> membership_;

 private:
  struct Reading {
    std::shared_ptr<KafkaPartition> partition;
    std::int64_t* position;
    std::int64_t marked = KafkaPartition::none;
    Fifo<kafka::Record> records{};
    std::optional<TimePoint> awaited_since{};
    bool is_stopped = false;
  };

  struct Head {
    kafka::Time time;  // of the reading's first record
    Reading* reading;

    friend bool operator<(const Head& a, const Head& b) { return a.time > b.time; }  // the earliest is on top
  };

  void read_news(Context& context);
  bool has_next(Context& context);
  kafka::Record take_next();
  void refill(Reading& reading, const Context& context);

  Duration idle_;
  /// By the name of each partition, the offset after the last record that was emitted. It outlasts a
  /// revocation, so a partition that comes back repeats nothing that is already in the stream.
  std::map<std::string, std::int64_t> positions_;
  std::list<Reading> readings_;
  Reading* current_ = nullptr;        // it goes on for as long as no other has an earlier record
  std::priority_queue<Head> others_;  // that have records
  std::optional<TimePoint> waits_until_;
};

/// A reader that starts a `KafkaGroup` of this type, and keeps it until the last acknowledgement.
template <class Group, class Settings>
class KafkaMember : public KafkaReader {
 public:
  KafkaMember(Settings settings, Duration idle)
      : KafkaReader(std::make_shared<KafkaInbox>(), idle), settings_(std::move(settings)) {}

  void start(Context& context) {
    const auto group = std::make_shared<Group>(settings_, context, inbox_);
    membership_ = handle_to(group, [](Group& last) { last.stop(nullptr); });
    run_on_own_thread(context, group);
  }
  void end(const std::exception_ptr& cause) {
    if (membership_) membership_->stop(cause, patience_after(cause));
  }

 private:
  Settings settings_;
};

}  // namespace penstock::detail
