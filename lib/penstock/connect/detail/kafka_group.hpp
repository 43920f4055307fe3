#pragma once

#include <penstock/connect/detail/kafka_client.hpp>
#include <penstock/connect/detail/kafka_partition.hpp>

#include <memory>
#include <string>
#include <vector>

namespace penstock::detail {

struct KafkaSubscription {
  /// Refuses what makes no sense.
  void check() const;
  [[nodiscard]] KafkaConfiguration configure() const;

  kafka::Cluster cluster;
  std::vector<std::string> topics;
  kafka::SourceOptions options;
};

/// A member of a consumer group. Its thread stays in the group however slowly the partitions are read, takes
/// and gives up partitions, and commits what is safe.
class KafkaGroup : public KafkaClient {
 protected:
  using Partitions = std::vector<std::shared_ptr<KafkaPartition>>;

  KafkaGroup(const KafkaSubscription& subscription, const std::string& name,
             std::shared_ptr<KafkaInbox> inbox);

  /// Finds readers for new partitions, before anything of them is fetched.
  virtual void assigned(const Partitions& partitions) = 0;
  /// The last chance for partitions to become safe, and so be committed. If they are `lost`, another member
  /// may have them already.
  virtual void revoked(const Partitions& partitions, bool lost) = 0;
  virtual void committed(const KafkaPartition& /*partition*/) {}

  /// Asks the group for the `committed` offset and `metadata` of each. Returns false if it is stopped first.
  bool look_up_commits(const Partitions& partitions);

  const std::shared_ptr<KafkaInbox> inbox_;  // of the stage that has started it

 private:
  using List = rd_kafka_topic_partition_list_t;

  void serve() override;
  bool close() noexcept override;
  void ended(const std::exception_ptr& failure) noexcept override { inbox_->close(failure); }
  void poll(int milliseconds);
  void rebalance(rd_kafka_resp_err_t what, List& list) noexcept;
  void take(const List& list);
  void give_up(const Partitions& leaving, bool lost);
  void commit(const Partitions& partitions);
  void commit_ended(rd_kafka_resp_err_t error, const List* list);
  void resume_fetching();

  Partitions partitions_;
  bool has_joined_ = false;
  std::size_t commits_under_way_ = 0;
  TimePoint next_commit_{};
};

}  // namespace penstock::detail
