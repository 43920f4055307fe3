#include <penstock/core/future/outcome.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/log.hpp>
#include <penstock/core/scheduler/blocking_pool.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/scheduler/waiting.hpp>
#include <penstock/core/support/spinning.hpp>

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
  static auto* const rooms = new std::array<WaitingRoom, 61>;  // never destroyed: workers may outlive main
  return (*rooms)[reinterpret_cast<std::uintptr_t>(outcome) % rooms->size()];
}

}  // namespace

UnreadFailure::~UnreadFailure() {
  if (!read_.load(std::memory_order_relaxed)) log_message(message_);
}

void Outcome::publish() noexcept {
  const unsigned char before = state_.fetch_or(is_ready, std::memory_order_acq_rel);
  Callback* oldest = nullptr;
  if ((before & has_callbacks) != 0) {
    const std::lock_guard lock{callbacks_mutex_};
    while (Callback* const callback = callbacks_)
      callbacks_ = std::exchange(callback->next, std::exchange(oldest, callback));
  }
  if ((before & is_slept_on) != 0) {
    WaitingRoom& room = room_of(this);
    { const std::lock_guard asleep_by_now{room.mutex}; }
    room.published.notify_all();
  }
  while (oldest != nullptr) {
    try {
      Callback::Owned { std::exchange(oldest, oldest->next) } -> call();
    } catch (...) {
      log_message("a future's callback threw: " + describe(std::current_exception()));
    }
  }
}

void Outcome::wait() {
  if (ready()) return;
  refuse_to_wait_in_a_stage("a future");
  // A service's thread keeps asking, since the work may come to need that service only later.
  const Duration pause = Service::current != nullptr ? std::chrono::milliseconds{20} : Duration::max();
  do {
    if (const auto work = producer.lock()) work->before_waiting();
  } while (!wait_until(later(std::chrono::steady_clock::now(), pause)));
}

bool Outcome::wait_until(TimePoint deadline) {
  const auto done = [this] { return ready(); };
  if (done()) return true;
  if (auto* pump = Pump::current()) return pump->run_until(done, deadline);
  if (deadline <= std::chrono::steady_clock::now()) return false;
  thread_local SpinPolicy spin_policy;
  spin_policy.wait(done, [&] {
    const BlockingPool::Waiting lending{done};
    WaitingRoom& room = room_of(this);
    std::unique_lock lock{room.mutex};
    state_.fetch_or(is_slept_on, std::memory_order_acq_rel);
    room.published.wait_until(lock, deadline, done);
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
  callback->next = callbacks_;
  callbacks_ = callback.release();
  return true;
}

void Outcome::unsubscribe(const std::function<bool(const std::function<void()>&)>& unwanted) {
  std::vector<Callback::Owned> dropped;  // once the lock is free
  const std::lock_guard lock{callbacks_mutex_};
  for (Callback** link = &callbacks_; *link != nullptr;) {
    const auto* const function = dynamic_cast<CallbackOf<std::function<void()>>*>(*link);
    if (function != nullptr && unwanted(function->f)) {
      *link = dropped.emplace_back(*link)->next;
    } else {
      link = &(*link)->next;
    }
  }
}

const std::exception_ptr& Outcome::read_error() {
  if (unread) unread->mark_read();
  return error;
}

}  // namespace penstock::detail
