#include <penstock/core/scheduler/watchdog.hpp>

#include <penstock/core/log.hpp>
#include <penstock/core/protocol/link_state.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/scheduler/island.hpp>
#include <penstock/core/scheduler/thread_state.hpp>
#include <penstock/core/support/intrusive_list.hpp>

#include <algorithm>
#include <vector>

namespace penstock::detail {
namespace {

/// Lists the seat of its thread for as long as the thread lives. Looking through the seats is cheap,
/// where looking through the streams is not.
class ListedThread : public Listed<ListedThread> {
 public:
  ListedThread() {
    const std::lock_guard lock{mutex};
    all.add(*this);
  }
  ListedThread(const ListedThread&) = delete;
  ListedThread& operator=(const ListedThread&) = delete;
  ~ListedThread() {
    const std::lock_guard lock{mutex};
    all.remove(*this);
  }

  /// When each slice began that is being run, in any runtime.
  static std::vector<TimePoint> slices() {
    std::vector<TimePoint> times;
    const std::lock_guard lock{mutex};
    all.for_each([&](const ListedThread& listed) {
      if (const TimePoint since = listed.thread_.since.load(); since != TimePoint::max())
        times.push_back(since);
    });
    return times;
  }

 private:
  static inline constinit BriefMutex mutex;
  static inline constinit IntrusiveList<ListedThread> all;
  const ThreadState& thread_ = own_thread;
};

}  // namespace

Watchdog::Watchdog(Engine& engine) : engine_(engine), thread_([this] { watch(); }) {}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Watchdog::set_limit(Duration limit) {
  const std::lock_guard lock{mutex_};
  limit_ = std::max<Duration>(limit, std::chrono::milliseconds{1});
  changed_.notify_one();
}

void Watchdog::slice_begun() {
  thread_local const ListedThread listed;
  if (watching_) return;
  const std::lock_guard lock{mutex_};
  watching_ = true;
  changed_.notify_one();
}

void Watchdog::watch() {
  std::unique_lock lock{mutex_};
  while (!stopping_) {
    const TimePoint now = std::chrono::steady_clock::now();
    const std::vector<TimePoint> slices = ListedThread::slices();
    if (!watching_ && slices.empty()) {
      changed_.wait(lock);
      continue;
    }
    watching_ = true;
    TimePoint next_look = later(now, limit_);
    bool overdue = false;
    for (const TimePoint began : slices) {
      const TimePoint due = later(began, limit_);
      overdue = overdue || due <= now;
      if (due > now) next_look = std::min(next_look, due);
    }
    if (overdue) {
      const Duration limit = limit_;
      lock.unlock();
      log_holds(limit);
      lock.lock();
    }
    if (stopping_) return;
    // A slice that misses this is in its seat by the next look.
    if (changed_.wait_until(lock, next_look) == std::cv_status::timeout) watching_ = false;
  }
}

void Watchdog::log_holds(Duration limit) {
  std::vector<IslandState> held;
  for (const auto& run : engine_.runs()) {
    run->for_each_island([&](Island& island) {
      if (island.running_for() >= limit) held.push_back(island.state());
    });
  }
  for (const IslandState& island : held) {
    if (island.running_for < limit || island.stage == nullptr || !logged_.insert(island.stage).second)
      continue;
    log_message(name_of_running_stage(island) + " has held a scheduler thread for " +
                std::to_string(island.running_for / std::chrono::milliseconds{1}) +
                " ms (a call that waits belongs in flow::map_blocking)");
  }
}

}  // namespace penstock::detail
