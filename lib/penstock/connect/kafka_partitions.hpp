#pragma once

#include <penstock/connect/kafka.hpp>
#include <penstock/durable/checkpoints.hpp>

#include <concepts>
#include <functional>
#include <string>

namespace penstock::kafka {

struct Partition {
  std::string topic;
  std::int32_t number = 0;
};

/// Given the records of one partition, it returns a whole stream that reads them.
template <class F>
concept PartitionJob =
    std::copy_constructible<F> &&
    requires(F& job, Source<Record> records, const Partition& partition, Engine& engine,
             const Checkpoints& saved) { job(std::move(records), partition).run(engine, saved); };

}  // namespace penstock::kafka

namespace penstock::detail {

using RunPartition =
    std::function<void(Source<kafka::Record>, const kafka::Partition&, Engine&, const Checkpoints&)>;

Runnable<Future<void>> for_each_partition(kafka::Cluster cluster, std::string topic,
                                          kafka::SourceOptions options, Checkpoints saves, RunPartition run,
                                          const Where& where);

}  // namespace penstock::detail

namespace penstock::kafka {

/// Joins a consumer group, and runs `job(records, partition)` for each partition that it is given, with
/// checkpoints of its own below the folder of `saves`. All members must share that folder.
/// When a partition moves to another member, its state goes along. The `Future` fails
/// if one of those runs does, and is otherwise ready at shutdown, once all have saved.
template <PartitionJob F>
Runnable<Future<void>> for_each_partition(Cluster cluster, std::string topic, SourceOptions options,
                                          Checkpoints saves, F job, Where where = Where::current()) {
  auto run = [job = std::move(job)](Source<Record> records, const Partition& partition, Engine& engine,
                                    const Checkpoints& saved) mutable {
    job(std::move(records), partition).run(engine, saved);
  };
  return detail::for_each_partition(std::move(cluster), std::move(topic), std::move(options),
                                    std::move(saves), std::move(run), where);
}

}  // namespace penstock::kafka
