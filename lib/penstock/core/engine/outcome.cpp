#include <penstock/core/engine/outcome.hpp>

#include <penstock/core/engine/blocking_pool.hpp>
#include <penstock/core/engine/patience.hpp>
#include <penstock/core/engine/waiting.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/core/log.hpp>

#include <array>
#include <condition_variable>
#include <cstdint>
#include <mutex>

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
  if ((state_.fetch_or(is_ready, std::memory_order_acq_rel) & is_watched) == 0) return;
  WaitingRoom& room = room_of(this);
  std::unique_lock lock{room.mutex};
  auto callbacks = std::move(callbacks_);
  lock.unlock();
  room.published.notify_all();
  callbacks.reverse();
  for (auto& callback : callbacks) {
    try {
      std::exchange(callback, nullptr)();
    } catch (...) {
      log_message("a future's callback threw: " + describe(std::current_exception()));
    }
  }
}

void Outcome::wait() {
  if (ready()) return;
  refuse_to_wait_in_a_stage("a future");
  if (const auto work = producer.lock()) work->before_waiting();
  wait_until(TimePoint::max());
}

bool Outcome::wait_until(TimePoint deadline) {
  const auto done = [this] { return ready(); };
  if (done()) return true;
  if (auto* pump = Pump::current()) return pump->run_until(done, deadline);
  if (deadline <= std::chrono::steady_clock::now()) return false;
  thread_local Patience patience;
  patience.wait(done, [&] {
    const BlockingPool::Waiting lending{done};
    WaitingRoom& room = room_of(this);
    std::unique_lock lock{room.mutex};
    state_.fetch_or(is_watched, std::memory_order_acq_rel);
    room.published.wait_until(lock, deadline, done);
  });
  return done();
}

bool Outcome::subscribe(std::function<void()> callback) {
  if (ready()) return false;
  const std::lock_guard lock{room_of(this).mutex};
  if ((state_.fetch_or(is_watched, std::memory_order_acq_rel) & is_ready) != 0) return false;
  callbacks_.push_front(std::move(callback));
  return true;
}

void Outcome::unsubscribe(const std::function<bool(const std::function<void()>&)>& unwanted) {
  const std::lock_guard lock{room_of(this).mutex};
  callbacks_.remove_if(unwanted);
}

const std::exception_ptr& Outcome::read_error() {
  if (unread) unread->mark_read();
  return error;
}

}  // namespace penstock::detail
