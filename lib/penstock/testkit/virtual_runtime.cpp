#include <penstock/testkit/virtual_runtime.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/log.hpp>
#include <penstock/core/materializer.hpp>
#include <penstock/core/scheduler/counted_slices.hpp>
#include <penstock/core/support/timed_wait.hpp>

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
constexpr auto patience_with_a_guard = 5s;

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
  void blocking_job_rests() noexcept override { ++rests_; }
  /// How often a job or a guard has stopped working.
  [[nodiscard]] std::uint64_t rests() const { return rests_; }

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
    detail::wait_by(scheduled_, lock, std::chrono::steady_clock::now() + 200us,
                    [this] { return !queue_.empty(); });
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
  std::atomic<std::uint64_t> rests_{0};
  std::mutex mutex_;
  std::condition_variable scheduled_;
  Fifo<Queued*> queue_;
  std::vector<std::jthread> threads_;
};

void VirtualClock::advance(Duration time) {
  require(time >= Duration::zero(), "a clock cannot go back");
  const TimePoint target = detail::later(now(), time);
  do {
    runtime_.come_to_rest(VirtualRuntime::Guards::awaited);
  } while (step(target));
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

// One that has been looked at may be set going by another, which then stops before it is looked at.
bool VirtualRuntime::others_at_work(Guards guards) {
  const std::uint64_t rests = actors().rests();
  return blocking_pool().working() || (guards == Guards::awaited && waits_for_a_guard()) ||
         actors().rests() != rests;
}

// A test may hold a task until the clock has moved, so the wait has an end.
bool VirtualRuntime::waits_for_a_guard() {
  if (!has_working_service()) return false;
  const std::uint64_t rests = actors().rests();
  if (!guard_wait_ || guard_wait_->rests != rests) guard_wait_ = {rests, real_time() + patience_with_a_guard};
  if (real_time() < guard_wait_->until) return true;
  if (!std::exchange(guard_wait_->logged, true)) {
    detail::log_message(
        "the virtual clock goes on without a guard that has been busy for 5 s (to hold a task, have it wait "
        "for "
        "the future of a Promise)");
  }
  return false;
}

void VirtualRuntime::settle() { come_to_rest(Guards::ignored); }

void VirtualRuntime::come_to_rest(Guards guards) {
  const TimePoint deadline = real_time() + patience;
  for (;;) {
    const bool at_work = others_at_work(guards);  // first, since a job wakes actors as it ends
    if (!actors().run_one()) {
      if (!at_work) return;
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
    const bool clock_stands = !time_passes || others_at_work(Guards::awaited);
    if (done()) return true;
    const bool ran = run_one();
    if (real_time() > deadline) return done();
    if (!ran && (clock_stands || !clock().step(TimePoint::max()))) actors().wait_briefly();
  }
}

}  // namespace penstock::testkit
