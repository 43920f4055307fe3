#include <penstock/connect/kafka_partitions.hpp>

#include <penstock/connect/detail/kafka_group.hpp>
#include <penstock/connect/detail/kafka_reader.hpp>
#include <penstock/connect/detail/kafka_state_folder.hpp>
#include <penstock/sink/for_each.hpp>

#include <map>

namespace penstock::detail {
namespace {

/// The run of one partition, as its source finds it.
struct PartitionRun {
  std::shared_ptr<KafkaInbox> inbox = std::make_shared<KafkaInbox>();
  std::shared_ptr<Run> run;
  std::shared_ptr<Outcome> ending;
};

class PartitionSource : public KafkaReader {
 public:
  explicit PartitionSource(const std::shared_ptr<PartitionRun>& run)
      : KafkaReader(run->inbox, {}), run_(run) {}

  void materialize(Materializer& materializer) {
    const std::shared_ptr<PartitionRun> found = run_.lock();
    require(found && !found->run,
            "the records of a partition can be read only once (to use them twice, broadcast)");
    found->run = materializer.run().shared_from_this();
    found->ending = found->run->ending();
  }

 private:
  std::weak_ptr<PartitionRun> run_;
};

struct PartitionJobs {
  KafkaSubscription subscription;
  Checkpoints saves;
  RunPartition run;
  Where where;
};

/// A member that gives each partition a run of its own.
class PartitionRunner final : public KafkaGroup {
 public:
  PartitionRunner(const PartitionJobs& jobs, const Context& context, std::shared_ptr<KafkaInbox> inbox)
      : KafkaGroup(jobs.subscription, context.name(), std::move(inbox)),
        jobs_(jobs),
        engine_(context.engine().lasting()),
        lease_(context.lease()) {}

 private:
  struct Owned {
    KafkaStateFolder folder;
    std::shared_ptr<PartitionRun> run = std::make_shared<PartitionRun>();
  };

  void assigned(const Partitions& partitions) override {
    if (!look_up_commits(partitions)) return;
    for (const auto& partition : partitions) launch(partition);
  }

  void launch(const std::shared_ptr<KafkaPartition>& partition) {
    Owned owned{
        {jobs_.saves.folder(), jobs_.subscription.options.group, partition->name(), partition->metadata}};
    partition->read_by(owned.run->inbox);
    owned.run->inbox->partitions.put(std::shared_ptr{partition});

    const Checkpoints saved{owned.folder.path(), jobs_.saves.options()};
    jobs_.run(source::make<PartitionSource>({"kafka::for_each_partition", jobs_.where}, owned.run),
              {partition->topic(), partition->number()}, engine_, saved);
    require(owned.run->run != nullptr, "the stream of a partition must read its records from the start");
    watch(*owned.run, partition);

    // The last offset is committed again, so that the group learns of the new folder even if no record comes.
    partition->metadata = owned.folder.metadata();
    partition->acknowledge(std::exchange(partition->committed, KafkaPartition::none));
    owned_.emplace(partition.get(), std::move(owned));
  }

  /// Has the failure of a partition's run fail the whole, and the whole wait for it.
  void watch(const PartitionRun& of, const std::shared_ptr<KafkaPartition>& partition) const {
    const auto report = [run = of.run, partition, inbox = inbox_, lease = lease_] {
      if (run->cause() && !partition->is_revoked()) inbox->close(run->cause());
    };
    if (!of.ending->subscribe(report)) report();
  }

  /// Each run ends as at shutdown, with a last save. If that takes too long, the next owner has the one
  /// before.
  void revoked(const Partitions& partitions, bool lost) override {
    std::vector<std::shared_ptr<PartitionRun>> runs;
    for (const auto& partition : partitions) {
      if (auto owned = owned_.extract(partition.get())) runs.push_back(owned.mapped().run);
    }
    for (const auto& each : runs) lost ? each->run->cancel() : each->run->drain();
    const TimePoint deadline = std::chrono::steady_clock::now() + std::chrono::seconds{10};
    for (const auto& each : runs) {
      if (!lost && !each->ending->wait_until(deadline)) each->run->cancel();
    }
  }

  void committed(const KafkaPartition& partition) override {
    if (const auto owned = owned_.find(&partition); owned != owned_.end())
      owned->second.folder.remove_earlier();
  }

  PartitionJobs jobs_;
  Engine& engine_;
  Lease lease_;
  std::map<const KafkaPartition*, Owned> owned_;
};

}  // namespace

Runnable<Future<void>> for_each_partition(kafka::Cluster cluster, std::string topic,
                                          kafka::SourceOptions options, Checkpoints saves, RunPartition run,
                                          const Where& where) {
  PartitionJobs jobs{
      {std::move(cluster), {std::move(topic)}, std::move(options)}, std::move(saves), std::move(run), where};
  jobs.subscription.check();
  // This stream has no elements. It keeps the member in its group, and has its failure.
  using Membership = KafkaMember<PartitionRunner, PartitionJobs>;
  return source::make<Membership>({"kafka::for_each_partition", where}, std::move(jobs), Duration{}) |
         sink::ignore(where);
}

}  // namespace penstock::detail
