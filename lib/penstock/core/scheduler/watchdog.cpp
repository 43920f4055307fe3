#include <penstock/core/scheduler/watchdog.hpp>

#include <penstock/core/log.hpp>
#include <penstock/core/protocol/link_state.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/scheduler/island.hpp>
#include <penstock/core/scheduler/thread_state.hpp>
#include <penstock/core/support/intrusive_list.hpp>
#include <penstock/core/support/timed_wait.hpp>

#include <algorithm>
#include <vector>

namespace penstock::detail {
namespace {

constexpr Duration tick_time = std::chrono::milliseconds{5};

/// Lists the state of its thread for as long as the thread lives. Looking through the threads is cheap,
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

  /// Calls `f(thread, since)` for each slice that is being run, in any runtime.
  static void for_each_slice(auto f) {
    const std::lock_guard lock{mutex};
    all.for_each([&](const ListedThread& listed) {
      if (const TimePoint since = listed.thread_.since.load(); since != TimePoint::max())
        f(listed.thread_, since);
    });
  }

 private:
  static inline constinit BriefMutex mutex;
  static inline constinit IntrusiveList<ListedThread> all;
  ThreadState& thread_ = own_thread;
};

}  // namespace

void ThreadState::preempt() {
  const std::lock_guard lock{mutex_};
  if (budget_ != nullptr) budget_->preempt();
}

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

bool Watchdog::slice_begun() {
  thread_local const ListedThread listed;
  if (!watching_) {
    const std::lock_guard lock{mutex_};
    watching_ = true;
    changed_.notify_one();
  }
  return ticking_;
}

void Watchdog::tick() {
  if (ticking_) return;
  const std::lock_guard lock{mutex_};
  ticking_ = true;
  first_tick_ = std::chrono::steady_clock::now() + tick_time;
  changed_.notify_one();
}

// It lowers a flag before it looks for slices, and a slice shows itself before it reads the flag.
void Watchdog::watch() {
  using namespace std::chrono_literals;

  TimePoint next_check = TimePoint::min();  // for holds
  TimePoint next_survey = TimePoint::min();

  std::unique_lock lock{mutex_};
  while (!stopping_) {
    const TimePoint now = std::chrono::steady_clock::now();
    const bool was_ticking = ticking_.exchange(false);
    const bool was_watching = watching_.exchange(false);
    TimePoint oldest = TimePoint::max();
    ListedThread::for_each_slice([&](ThreadState& thread, TimePoint since) {
      oldest = std::min(oldest, since);
      if (now - since > 1ms) thread.preempt();
    });
    const bool busy = oldest != TimePoint::max();
    if (!busy && !was_watching) {
      lock.unlock();
      look_for_deadlocks();  // for the slices since the last look
      lock.lock();
      changed_.wait(lock, [this] { return watching_ || stopping_; });
      continue;
    }
    watching_ = true;
    ticking_ = was_ticking && (busy || now < first_tick_);

    const Duration limit = limit_;
    if (busy && now - oldest >= limit && now >= next_check) {
      next_check = later(now, limit / 2);
      lock.unlock();
      log_holds(limit);
      lock.lock();
      continue;
    }
    TimePoint due = busy && now - oldest < limit ? later(oldest, limit) : later(now, limit);
    if (now >= next_survey) {
      lock.unlock();
      next_survey = look_for_deadlocks();
      lock.lock();

      if (stopping_) return;
    }
    if (next_survey != TimePoint::min()) due = std::min(due, next_survey);
    const bool quiet = !wait_by(changed_, lock, ticking_ ? std::min(due, now + tick_time) : due);
    if (quiet && !busy && !ticking_) watching_ = false;
  }
}

// It takes at most a fiftieth of the time, however large the runs are.
TimePoint Watchdog::look_for_deadlocks() noexcept {
  using namespace std::chrono_literals;
  if (!engine_.watches_for_deadlock()) return TimePoint::min();
  const TimePoint began = std::chrono::steady_clock::now();
  try {
    engine_.look_for_deadlocks();
  } catch (const std::bad_alloc&) {  // the next look may find the memory
  }
  return began + std::max<Duration>(50 * (std::chrono::steady_clock::now() - began), 100ms);
}

void Watchdog::log_holds(Duration limit) noexcept try {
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
} catch (const std::bad_alloc&) {  // only a line of the log is at stake
}

}  // namespace penstock::detail
