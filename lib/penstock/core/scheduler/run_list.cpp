#include <penstock/core/scheduler/run_list.hpp>

#include <penstock/core/support/timed_wait.hpp>

#include <atomic>

namespace penstock::detail {

void RunList::add(Run& run) {
  static constinit std::atomic<std::size_t> threads{0};
  thread_local const auto own = static_cast<unsigned char>(threads++ % shards);

  run.shard_ = own;
  Shard& shard = shards_[own];
  const std::lock_guard lock{shard.mutex};
  shard.runs.add(run);
  ++shard.size;
}

void RunList::remove(Run& run) {
  Shard& shard = shards_[run.shard_];
  const std::lock_guard lock{shard.mutex};
  shard.runs.remove(run);
  if (--shard.size == 0) shard.emptied.notify_all();
}

// It holds all locks, since a run in one shard may begin one in another and then end.
std::size_t RunList::size() {
  std::array<std::unique_lock<std::mutex>, shards> locks;
  std::size_t sum = 0;
  for (std::size_t i = 0; i < shards; ++i) {
    locks[i] = std::unique_lock{shards_[i].mutex};
    sum += shards_[i].size;
  }
  return sum;
}

bool RunList::wait_until_empty(TimePoint deadline) {
  while (size() > 0) {
    for (Shard& shard : shards_) {
      std::unique_lock lock{shard.mutex};
      if (!wait_by(shard.emptied, lock, deadline, [&] { return shard.size == 0; })) return false;
    }
  }
  return true;
}

}  // namespace penstock::detail
