#include <penstock/core/future/outcome.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/log.hpp>
#include <penstock/core/scheduler/blocking_pool.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/scheduler/waiting.hpp>
#include <penstock/core/support/spinning.hpp>
#include <penstock/core/support/timed_wait.hpp>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

namespace penstock::detail {
namespace {

// Futures share a few places to sleep in, which keeps each of them small.
struct alignas(64) WaitingRoom {
  std::mutex mutex;
  std::condition_variable published;
};

WaitingRoom& room_of(const Outcome* outcome) {
  using Rooms = std::array<WaitingRoom, 61>;
  alignas(Rooms) static std::byte storage[sizeof(Rooms)];
  static auto* const rooms = new (storage) Rooms;  // never destroyed: workers may outlive main
  return (*rooms)[reinterpret_cast<std::uintptr_t>(outcome) % rooms->size()];
}

/// Tells the calling thread's work, if it has any, of a sleep.
class Asleep {
 public:
  explicit Asleep(const Outcome& until) { tell(&until); }
  Asleep(const Asleep&) = delete;
  Asleep& operator=(const Asleep&) = delete;
  ~Asleep() { tell(nullptr); }

 private:
  static void tell(const Outcome* outcome) {
    if (BlockingWork::current != nullptr) BlockingWork::current->sleeps_until(outcome);
  }
};

}  // namespace

UnreadFailure::~UnreadFailure() {
  if (!read_.load(std::memory_order_relaxed)) log_message(message_);
}

void Outcome::publish() noexcept {
  const unsigned char before = state_.fetch_or(is_ready, std::memory_order_acq_rel);
  IntrusiveList<Callback> due;
  if ((before & has_callbacks) != 0) {
    const std::lock_guard lock{callbacks_mutex_};
    due.take_all(callbacks_);
  }
  if ((before & is_slept_on) != 0) {
    WaitingRoom& room = room_of(this);
    { const std::lock_guard asleep_by_now{room.mutex}; }
    room.published.notify_all();
  }
  if (!due.empty()) Trampoline::call_all(due);
}

void Outcome::wait() {
  if (ready()) return;
  refuse_to_wait_in_a_stage("a future");
  if (BlockingWork::current == nullptr) return void(wait_until(TimePoint::max()));

  // It keeps asking, since the work may come to need the waiter only later.
  using namespace std::chrono_literals;
  const BlockingWork::Wait wait{producer, this};
  Duration pause = 10ms;
  do {
    wait.refuse_a_cycle();
    pause = std::min<Duration>(2 * pause, 1s);
  } while (!wait_until(std::chrono::steady_clock::now() + pause));
}

bool Outcome::wait_until(TimePoint deadline) {
  const auto done = [this] { return ready(); };
  Trampoline::catch_up();
  if (done()) return true;
  if (auto* pump = Pump::current()) return pump->run_until(done, deadline);
  if (deadline <= std::chrono::steady_clock::now()) return false;
  thread_local SpinPolicy spin_policy;
  spin_policy.wait(done, [&] {
    const BlockingPool::Waiting lending{done};
    const Asleep asleep{*this};
    WaitingRoom& room = room_of(this);
    std::unique_lock lock{room.mutex};
    state_.fetch_or(is_slept_on, std::memory_order_acq_rel);
    wait_by(room.published, lock, deadline, done);
  });
  return done();
}

bool Outcome::subscribe(std::function<void()> callback) {
  if (ready()) return false;
  Callback::Owned owned = Callback::of(std::move(callback));
  return subscribe(owned);
}

bool Outcome::subscribe(Callback::Owned& callback) {
  const std::lock_guard lock{callbacks_mutex_};
  if ((state_.fetch_or(has_callbacks, std::memory_order_acq_rel) & is_ready) != 0) return false;
  callbacks_.add(*callback.release());
  return true;
}

Subscription::Subscription(std::shared_ptr<Outcome> outcome, Callback::Owned& callback)
    : callback_(callback.get()) {
  if (outcome->subscribe(callback)) outcome_ = std::move(outcome);
}

void Subscription::withdraw() noexcept {
  if (outcome_->ready()) return;
  Callback::Owned withdrawn;  // once the lock is free
  const std::lock_guard lock{outcome_->callbacks_mutex_};
  if (outcome_->ready()) return;
  outcome_->callbacks_.remove(*callback_);
  withdrawn.reset(callback_);
}

const std::exception_ptr& Outcome::read_error() {
  if (unread) unread->mark_read();
  return error;
}

}  // namespace penstock::detail
