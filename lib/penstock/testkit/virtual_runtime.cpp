#include <penstock/testkit/virtual_runtime.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/materializer.hpp>
#include <penstock/core/scheduler/counted_slices.hpp>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

namespace penstock::testkit {
namespace {

using namespace std::chrono_literals;

constexpr auto patience = 10s;

TimePoint real_time() { return std::chrono::steady_clock::now(); }

}  // namespace

class VirtualRuntime::OneThread final : public detail::Executor {
 public:
  explicit OneThread(std::uint64_t shuffle) : shuffled_(shuffle != 0), random_(shuffle) {}

  detail::Actor& spawn(detail::Job& job) override { return *new Queued{*this, job, ++spawned_}; }
  void spawn_detached(std::function<void()> body) override {
    const std::lock_guard lock{mutex_};
    threads_.emplace_back(std::move(body));
  }
  [[nodiscard]] bool has_backlog() const override { return true; }

  /// Runs one slice. Returns false if no actor had work.
  bool run_one() {
    std::unique_lock lock{mutex_};
    if (queue_.empty()) return false;
    if (shuffled_) std::swap(queue_.front(), queue_[random_() % queue_.size()]);
    Queued* const actor = queue_.pop();
    lock.unlock();
    const detail::Scoped alike_on_every_run{detail::counted_slices, true};
    const detail::Turn turn = actor->job.run_slice();
    if (turn == detail::Turn::again) actor->schedule();
    if (turn == detail::Turn::done) delete actor;
    return true;
  }

  /// Gives other threads a moment to wake an actor, or to settle a future.
  void wait_briefly() {
    std::unique_lock lock{mutex_};
    scheduled_.wait_for(lock, 200us, [this] { return !queue_.empty(); });
  }

 private:
  struct Queued final : detail::Actor {
    Queued(OneThread& executor, detail::Job& work, std::uint64_t serial)
        : owner(executor), job(work), id(serial) {}

    detail::Wakeup schedule() noexcept override {
      const std::lock_guard lock{owner.mutex_};
      owner.queue_.push(this);
      owner.scheduled_.notify_one();
      return nullptr;
    }
    [[nodiscard]] std::uint64_t number() const override { return id; }

    OneThread& owner;
    detail::Job& job;
    std::uint64_t id;
  };

  bool shuffled_;
  std::mt19937_64 random_;
  std::atomic<std::uint64_t> spawned_{0};
  std::mutex mutex_;
  std::condition_variable scheduled_;
  Fifo<Queued*> queue_;
  std::vector<std::jthread> threads_;
};

void VirtualClock::advance(Duration time) {
  require(time >= Duration::zero(), "a clock cannot go back");
  const TimePoint target = detail::later(now(), time);
  runtime_.settle();
  while (step(target)) runtime_.settle();
  now_ = target;
}

bool VirtualClock::step(TimePoint limit) {
  const TimePoint next = earliest();
  if (next > limit || next == TimePoint::max()) return false;
  now_ = std::max(now(), next);
  ring(now());
  return true;
}

VirtualRuntime::VirtualRuntime(const VirtualOptions& options)
    : Engine(std::make_unique<OneThread>(options.shuffle), std::make_unique<VirtualClock>(*this)) {}

VirtualRuntime::~VirtualRuntime() { abort_and_wait(Aborting::quietly); }

VirtualRuntime::OneThread& VirtualRuntime::actors() const { return static_cast<OneThread&>(executor()); }

void VirtualRuntime::settle() {
  const TimePoint deadline = real_time() + patience;
  for (;;) {
    const bool jobs_at_work = blocking_pool().working();  // first, since a job wakes actors as it ends
    if (!actors().run_one()) {
      if (!jobs_at_work) return;
      actors().wait_briefly();
    }
    if (real_time() > deadline) {
      throw Error{"the streams never come to rest: is a source endless, or a blocking job stuck?"};
    }
  }
}

bool VirtualRuntime::run_until(const std::function<bool()>& done, TimePoint deadline) {
  return work_until(done, deadline, true);
}

bool VirtualRuntime::settle_until(const std::function<bool()>& done, TimePoint deadline) {
  settle();
  return work_until(done, deadline, false);
}

// At rest it looks for deadlocks; in a large run only after some slices, so that looking does not dominate.
bool VirtualRuntime::run_one() {
  if (actors().run_one()) return ++slices_ != 0;
  if (slices_ == 0 || slices_ < surveyed_stages_ / 256) return false;
  slices_ = 0;
  surveyed_stages_ = look_for_deadlocks();
  return actors().run_one();
}

bool VirtualRuntime::work_until(const std::function<bool()>& done, TimePoint deadline, bool time_passes) {
  for (;;) {
    const bool jobs_at_work = blocking_pool().working();
    if (done()) return true;
    const bool ran = run_one();
    if (real_time() > deadline) return done();
    if (!ran && (!time_passes || jobs_at_work || !clock().step(TimePoint::max()))) actors().wait_briefly();
  }
}

}  // namespace penstock::testkit
