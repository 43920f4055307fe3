#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/scheduler/run.hpp>

#include <array>
#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace penstock::detail {

/// The runs of an engine that are not yet over. Each thread adds to a shard of its own, so threads that
/// begin runs do not meet at one lock.
class RunList {
 public:
  void add(Run& run);
  void remove(Run& run);

  /// Calls `f` with each, under a lock. Of those that one thread began, the newest comes first.
  void for_each(auto f) {
    for (Shard& shard : shards_) {
      const std::lock_guard lock{shard.mutex};
      shard.runs.for_each(f);
    }
  }
  /// How many there are, at one instant.
  [[nodiscard]] std::size_t size();
  /// Returns false if `deadline` has come first.
  bool wait_until_empty(TimePoint deadline);

 private:
  struct alignas(64) Shard {
    std::mutex mutex;
    std::condition_variable emptied;
    IntrusiveList<Run> runs;  // each is kept alive by those that hold its leases
    std::size_t size = 0;
  };
  static constexpr std::size_t shards = 32;

  std::array<Shard, shards> shards_;
};

}  // namespace penstock::detail
