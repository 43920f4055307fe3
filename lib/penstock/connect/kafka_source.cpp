#include <penstock/connect/detail/kafka_group.hpp>
#include <penstock/connect/detail/kafka_reader.hpp>
#include <penstock/connect/kafka.hpp>

namespace penstock::detail {
namespace {

/// A member whose partitions all go to one stage.
class KafkaConsumer final : public KafkaGroup {
 public:
  KafkaConsumer(const KafkaSubscription& subscription, const Context& context,
                std::shared_ptr<KafkaInbox> inbox)
      : KafkaGroup(subscription, context.name(), std::move(inbox)) {}

 private:
  void assigned(const Partitions& partitions) override {
    for (std::shared_ptr<KafkaPartition> partition : partitions) {
      partition->read_by(inbox_);
      inbox_->partitions.put(std::move(partition));
    }
    inbox_->notify();
  }

  /// What is not safe in time is read again by the partition's next owner. The whole group waits meanwhile.
  void revoked(const Partitions& partitions, bool lost) override {
    if (lost || stopped() || failed()) return;
    const TimePoint deadline = std::chrono::steady_clock::now() + std::chrono::seconds{1};
    for (const auto& partition : partitions) partition->wait_until_safe(deadline);
  }
};

}  // namespace
}  // namespace penstock::detail

namespace penstock::kafka {

Source<Record> source(Cluster cluster, std::vector<std::string> topics, SourceOptions options, Where where) {
  detail::KafkaSubscription subscription{std::move(cluster), std::move(topics), std::move(options)};
  subscription.check();
  using Member = detail::KafkaMember<detail::KafkaConsumer, detail::KafkaSubscription>;
  return penstock::source::make<Member>({"kafka::source", where}, subscription, subscription.options.idle);
}

}  // namespace penstock::kafka
