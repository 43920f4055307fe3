#include <penstock/hot/detail/partition_waits.hpp>

#include <penstock/core/context.hpp>

#include <mutex>

namespace penstock::detail {

void PartitionWaits::join(const Context& consumer, AnyHub& hub) {
  Run& run = *consumer.chain().run;
  {
    const std::lock_guard lock{mutex_};
    Consumers& together = runs_[&run];
    together.emplace(&consumer, &hub);
    if (together.size() != 2) return;
    ++runs_with_several_;
  }
  run.note_suspect(consumer.name() + " (its consumers wait for one that does not read; give that one a " +
                   "flow::buffer)");
  run.note_blocked();
}

void PartitionWaits::leave(const Context& consumer) noexcept {
  const std::lock_guard lock{mutex_};
  const auto run = runs_.find(consumer.chain().run);
  if (run == runs_.end()) return;
  Consumers& together = run->second;
  if (together.erase(&consumer) != 0 && together.size() == 1) --runs_with_several_;
  if (together.empty()) runs_.erase(run);
}

Supply PartitionWaits::supply(const Context& consumer) {
  const std::lock_guard lock{mutex_};
  const auto run = runs_.find(consumer.chain().run);
  if (!producer_waits_ || run == runs_.end() || run->second.at(&consumer)->has_unread()) return {};
  for (const auto& [other, hub] : run->second) {
    if (holds_producer_up(*hub)) return {.writer = other, .wanted = true, .is_all_it_waits_for = true};
  }
  return {};
}

// The consumer may have read since the producer looked.
bool PartitionWaits::holds_producer_up(AnyHub& hub) const {
  return full_ != nullptr ? full_ == &hub && !hub.has_room() : hub.has_unread();
}

// A run that is at rest already is searched again.
void PartitionWaits::begin_wait(const AnyHub* full) {
  const std::lock_guard lock{mutex_};
  producer_waits_ = true;
  full_ = full;
  if (runs_with_several_ == 0) return;
  for (const auto& [run, together] : runs_) {
    if (together.size() > 1) run->note_change();
  }
}

void PartitionWaits::end_wait() {
  if (!producer_waits_) return;
  const std::lock_guard lock{mutex_};
  producer_waits_ = false;
}

}  // namespace penstock::detail
