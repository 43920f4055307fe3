#include <penstock/guard/detail/channel.hpp>

#include <penstock/core/errors.hpp>

#include <chrono>
#include <condition_variable>
#include <string>

namespace penstock::detail {
namespace {

BufferOverflow stalled(std::size_t limit, Duration stall) {
  const auto waited = std::chrono::duration_cast<std::chrono::milliseconds>(stall).count();
  return BufferOverflow{"a task of a guard could not emit: its stream took none of " + std::to_string(limit) +
                        " waiting elements for " + std::to_string(waited) + " ms (raise buffer or stall)"};
}

}  // namespace

struct AnyChannel::Room : std::condition_variable_any {};

AnyChannel::AnyChannel(const TaskOptions& options) : limit_(options.buffer.value), stall_(options.stall) {}
AnyChannel::~AnyChannel() = default;

void AnyChannel::open(const Context& context, bool outlives_failures) {
  lease_ = context.lease();
  run_ = context.chain().run;
  reader_ = context.passive_waker();
  outlives_failures_ = outlives_failures;
}

void AnyChannel::stop(State state) {
  Lock lock{mutex_};
  if (state_ == State::open) state_ = state;
  if (state == State::cancelled) halted_ = true;
  if (writer_waits_) room_->notify_one();
  lock.unlock();
  stop_.request_stop();
}

bool AnyChannel::begin_task() {
  refusal_ = nullptr;
  return !halted_ && !run_->cause();
}

void AnyChannel::check_nothing_was_refused() const {
  if (refusal_) std::rethrow_exception(refusal_);
}

void AnyChannel::await_room(Lock& lock) {
  check_nothing_was_refused();
  const auto may_go_on = [this] { return size_ < limit_ || state_ != State::open; };
  if (!may_go_on()) {
    if (!room_) room_ = std::make_unique<Room>();
    writer_waits_ = true;
    room_->wait_until(lock, later(std::chrono::steady_clock::now(), stall_), may_go_on);
    writer_waits_ = false;
  }
  if (state_ == State::cancelled) {
    refusal_ = std::make_exception_ptr(Cancelled{"the task's stream wants no more elements"});
  } else if (state_ == State::aborted) {
    refusal_ = std::make_exception_ptr(Aborted{"the guard was closed while the task was emitting"});
  } else if (size_ >= limit_) {
    refusal_ = std::make_exception_ptr(stalled(limit_, stall_));
  }
  check_nothing_was_refused();
}

void AnyChannel::added(Lock& lock, bool failure) {
  if (failure && !outlives_failures_) halted_ = true;
  const bool awaited = size_++ == 0;
  lock.unlock();
  if (awaited) reader_.wake();
}

void AnyChannel::removed(Lock& lock) {
  --size_;
  const bool awaited = writer_waits_;
  lock.unlock();
  if (awaited) room_->notify_one();
}

}  // namespace penstock::detail
