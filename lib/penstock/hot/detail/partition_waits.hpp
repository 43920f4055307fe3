#pragma once

#include <penstock/core/protocol/link_state.hpp>
#include <penstock/core/support/brief_mutex.hpp>
#include <penstock/hot/detail/hub.hpp>

#include <map>

namespace penstock::detail {

/// Which consumer of a partition hub keeps the others of its run waiting, for the search for deadlocks. The
/// producer is in another run, so that search would take such a wait for one on the outside world.
class PartitionWaits {
 public:
  // For a consumer, whose `hub` stays alive in between.
  void join(const Context& consumer, AnyHub& hub);
  void leave(const Context& consumer) noexcept;
  /// For one that has demand, while its run is at rest.
  [[nodiscard]] Supply supply(const Context& consumer);

  // For the producer, which then deals nothing until it has called `end_wait`.
  void wait_for_room(const AnyHub& full) { begin_wait(&full); }
  void wait_until_all_is_read() { begin_wait(nullptr); }
  void end_wait();

 private:
  using Consumers = std::map<const Context*, AnyHub*>;

  void begin_wait(const AnyHub* full);
  [[nodiscard]] bool holds_producer_up(AnyHub& hub) const;

  BriefMutex mutex_;  // the search takes it under the islands' locks, so nothing is woken under it
  std::map<Run*, Consumers> runs_;
  std::size_t runs_with_several_ = 0;
  bool producer_waits_ = false;
  const AnyHub* full_ = nullptr;
};

}  // namespace penstock::detail
