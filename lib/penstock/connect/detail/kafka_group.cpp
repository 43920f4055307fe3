#include <penstock/connect/detail/kafka_group.hpp>

#include <algorithm>
#include <cstring>
#include <span>
#include <thread>

namespace penstock::detail {
namespace {

using std::chrono::steady_clock;
using OwnedList = KafkaOwned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

constexpr std::chrono::milliseconds commit_interval{100};

OwnedList new_list() { return OwnedList{rd_kafka_topic_partition_list_new(0)}; }

rd_kafka_topic_partition_t& add(const OwnedList& list, const KafkaPartition& partition) {
  return *rd_kafka_topic_partition_list_add(list.get(), partition.topic().c_str(), partition.number());
}

const rd_kafka_topic_partition_t* find(const rd_kafka_topic_partition_list_t& list,
                                       const KafkaPartition& partition) {
  return rd_kafka_topic_partition_list_find(&list, partition.topic().c_str(), partition.number());
}

}  // namespace

void KafkaSubscription::check() const {
  require(!options.group.empty(), "a Kafka source needs a group, under which the cluster keeps its offsets");
  require(!topics.empty() && std::ranges::count(topics, "") == 0, "a Kafka source needs the name of a topic");
  require(options.idle >= Duration::zero(), "idle cannot be negative");
  static_cast<void>(configure());
}

KafkaConfiguration KafkaSubscription::configure() const {
  const kafka::Settings defaults{
      {"group.id", options.group},
      {"auto.offset.reset", "earliest"},
      {"enable.auto.commit", "false"},
      {"enable.auto.offset.store", "false"},
      {"enable.partition.eof", "true"},
      {"queued.min.messages", std::to_string(KafkaPartition::prefetch_records)},
      {"queued.max.messages.kbytes", std::to_string(KafkaPartition::prefetch_bytes / 1024)},
      {"fetch.max.bytes", "52428800"},  // its own default, which it would lower to the size of one queue
      // A broker gets one fetch at a time, so a partition that was full waits this long behind a quiet one.
      {"fetch.wait.max.ms", "50"},
  };
  KafkaConfiguration configuration = configure_kafka(defaults, cluster, options.settings);
  if (!options.settings.contains("fetch.queue.backoff.ms") &&
      !cluster.settings.contains("fetch.queue.backoff.ms")) {
    rd_kafka_conf_set(configuration.get(), "fetch.queue.backoff.ms", "10", nullptr, 0);  // unknown before 2.2
  }
  return configuration;
}

KafkaGroup::KafkaGroup(const KafkaSubscription& subscription, const std::string& name,
                       std::shared_ptr<KafkaInbox> inbox)
    : KafkaClient({subscription.options.monitor, name}), inbox_(std::move(inbox)) {
  static constexpr auto group_of = [](void* self) -> KafkaGroup& {
    return static_cast<KafkaGroup&>(*static_cast<KafkaClient*>(self));
  };
  KafkaConfiguration configuration = subscription.configure();
  rd_kafka_conf_set_rebalance_cb(configuration.get(),
                                 [](rd_kafka_t*, rd_kafka_resp_err_t what, List* list, void* self) {
                                   group_of(self).rebalance(what, *list);
                                 });
  rd_kafka_conf_set_offset_commit_cb(
      configuration.get(), [](rd_kafka_t*, rd_kafka_resp_err_t error, List* list, void* self) {
        group_of(self).guarded([&] { group_of(self).commit_ended(error, list); });
      });
  open(RD_KAFKA_CONSUMER, std::move(configuration));

  const OwnedList topics = new_list();
  for (const std::string& topic : subscription.topics) {
    rd_kafka_topic_partition_list_add(topics.get(), topic.c_str(), RD_KAFKA_PARTITION_UA);
  }
  if (const rd_kafka_resp_err_t error = rd_kafka_subscribe(handle(), topics.get())) {
    throw kafka::Refused{"cannot subscribe to \"" + subscription.topics.front() +
                         "\": " + rd_kafka_err2str(error)};
  }
}

void KafkaGroup::serve() {
  if (is_reachable_ && has_joined_ && !failed()) reporter_.connected();
  poll(static_cast<int>(commit_interval.count()));
  resume_fetching();
  if (is_reachable_ && commits_under_way_ == 0 && steady_clock::now() >= next_commit_) commit(partitions_);
}

/// Runs the callbacks. As records go to their partitions' queues, what it returns is an error.
void KafkaGroup::poll(int milliseconds) {
  const KafkaMessage message{rd_kafka_consumer_poll(handle(), milliseconds)};
  if (message) handle_error(message->err, rd_kafka_message_errstr(message.get()));
}

void KafkaGroup::rebalance(rd_kafka_resp_err_t what, List& list) noexcept {
  const bool is_incremental = std::strcmp(rd_kafka_rebalance_protocol(handle()), "COOPERATIVE") == 0;
  const bool assigns = what == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
  guarded([&] {
    if (assigns) return take(list);
    const auto is_kept = [&](const auto& partition) { return is_incremental && !find(list, *partition); };
    const auto first_to_leave = std::stable_partition(partitions_.begin(), partitions_.end(), is_kept);
    const Partitions leaving{first_to_leave, partitions_.end()};
    partitions_.erase(first_to_leave, partitions_.end());
    give_up(leaving, rd_kafka_assignment_lost(handle()) != 0);
  });

  // These fail only if the client has, or is closing.
  if (!is_incremental) {
    rd_kafka_assign(handle(), assigns ? &list : nullptr);
  } else if (assigns) {
    rd_kafka_error_destroy(rd_kafka_incremental_assign(handle(), &list));
  } else {
    rd_kafka_error_destroy(rd_kafka_incremental_unassign(handle(), &list));
  }
}

void KafkaGroup::take(const List& list) {
  has_joined_ = is_reachable_ = true;
  if (!failed()) reporter_.connected();
  Partitions added;
  for (const auto& entry : std::span{list.elems, static_cast<std::size_t>(list.cnt)}) {
    added.push_back(std::make_shared<KafkaPartition>(*this, handle(), entry.topic, entry.partition));
    partitions_.push_back(added.back());
  }
  if (!added.empty() && !stopped() && !failed()) assigned(added);
}

void KafkaGroup::give_up(const Partitions& leaving, bool lost) {
  for (const auto& partition : leaving) partition->revoke();
  revoked(leaving, lost);
  if (!lost && is_reachable_) commit(leaving);  // librdkafka waits for its answer before it lets them go
}

bool KafkaGroup::look_up_commits(const Partitions& partitions) {
  for (int patience = 1000; !stopped(); patience = std::min(2 * patience, 8000)) {
    const OwnedList list = new_list();
    for (const auto& partition : partitions) add(list, *partition);
    rd_kafka_resp_err_t error = rd_kafka_committed(handle(), list.get(), patience);
    for (const auto& partition : partitions) {
      const rd_kafka_topic_partition_t& entry = *find(*list, *partition);
      if (entry.err != RD_KAFKA_RESP_ERR_NO_ERROR) error = entry.err;
      partition->committed = std::max(entry.offset, KafkaPartition::none);
      partition->metadata.assign(static_cast<const char*>(entry.metadata), entry.metadata_size);
    }
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return true;
    handle_error(error, std::string{"cannot read the group's offsets: "} + rd_kafka_err2str(error));
    std::this_thread::sleep_for(commit_interval);
  }
  return false;
}

void KafkaGroup::commit(const Partitions& partitions) {
  const OwnedList list = new_list();
  for (const auto& partition : partitions) {
    const std::int64_t safe = partition->safe();
    if (safe <= partition->committed) continue;
    rd_kafka_topic_partition_t& entry = add(list, *partition);
    entry.offset = safe;
    entry.metadata = ::strdup(partition->metadata.c_str());  // the list frees it
    if (entry.metadata == nullptr) throw std::bad_alloc{};
    entry.metadata_size = partition->metadata.size();
  }
  if (list->cnt == 0) return;
  if (rd_kafka_commit(handle(), list.get(), 1) == RD_KAFKA_RESP_ERR_NO_ERROR) ++commits_under_way_;
  next_commit_ = steady_clock::now() + commit_interval;
}

/// What has failed is tried again, as long as the partition is still this member's.
void KafkaGroup::commit_ended(rd_kafka_resp_err_t error, const List* list) {
  if (commits_under_way_ > 0) --commits_under_way_;
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
    const bool expected =
        error == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS || error == RD_KAFKA_RESP_ERR__NO_OFFSET;
    if (!expected) handle_error(error, std::string{"cannot commit offsets: "} + rd_kafka_err2str(error));
    return;
  }
  for (const auto& partition : partitions_) {
    const rd_kafka_topic_partition_t* const entry = find(*list, *partition);
    if (entry == nullptr || entry->err != RD_KAFKA_RESP_ERR_NO_ERROR || entry->offset > partition->safe())
      continue;
    partition->committed = entry->offset;
    committed(*partition);
  }
}

/// Once a broker's partitions are all full, librdkafka looks at them again only after a second, or when it
/// has something else to send there. So this asks for their last offsets, and does not wait for the answer.
void KafkaGroup::resume_fetching() {
  const OwnedList list = new_list();
  for (const auto& partition : partitions_) {
    if (partition->take_room()) add(list, *partition).offset = RD_KAFKA_OFFSET_END;
  }
  if (list->cnt > 0) rd_kafka_offsets_for_times(handle(), list.get(), 1);
}

/// Commits and leaves the group. If the cluster is away, it gives that up after a while.
bool KafkaGroup::close() noexcept {
  guarded([this] { give_up(std::exchange(partitions_, {}), rd_kafka_assignment_lost(handle()) != 0); });
  const KafkaQueue last_events{rd_kafka_queue_new(handle())};
  rd_kafka_error_t* const refusal = rd_kafka_consumer_close_queue(handle(), last_events.get());
  const auto has_patience = [this, began = steady_clock::now()] {
    return steady_clock::now() - began < std::chrono::milliseconds{is_reachable_ ? 5000 : 200};
  };
  while (refusal == nullptr && rd_kafka_consumer_closed(handle()) == 0 && has_patience()) {
    rd_kafka_queue_poll_callback(last_events.get(), 10);
  }
  rd_kafka_error_destroy(refusal);
  for (const auto& partition : std::exchange(partitions_, {})) partition->revoke();
  return rd_kafka_consumer_closed(handle()) != 0;
}

}  // namespace penstock::detail
