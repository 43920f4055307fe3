#include <penstock/core/channel/any_channel.hpp>

#include <penstock/core/awaited.hpp>
#include <penstock/core/log.hpp>

#include <array>
#include <string>

namespace penstock::detail {

AnyChannel::AnyChannel(const char* name, Bounds bounds, Overflow overflow)
    : overflow_(overflow), bounds_(bounds), name_(name) {}

const Future<Offer>& AnyChannel::answered(Offer answer) {
  static const auto* const futures =  // never destroyed: a producer may outlive main
      new std::array{ready_future(Offer::accepted), ready_future(Offer::dropped), ready_future(Offer::failed),
                     ready_future(Offer::closed)};
  return (*futures)[static_cast<std::size_t>(answer)];
}

void AnyChannel::keep_within_a_run() {
  const Lock lock{mutex_};
  crosses_runs_ = false;
}

void AnyChannel::wake(Waiter& waiter) {
  Lock lock{mutex_};
  const Waker waker = waiter.take();
  lock.unlock();
  waker.wake();
}

Ack AnyChannel::room(const Context& context) {
  const Lock lock{mutex_};
  return room_for_writer(context);
}

Ack AnyChannel::room_for_writer(const Context& context) {
  if (stopped_ || (last_pulls_ && waits_.empty())) return Ack::stop;
  writer_waits_ = full();
  writer_.stand_by(context, writer_waits_ && crosses_runs_);
  return writer_waits_ ? Ack::pause : Ack::more;
}

void AnyChannel::await(const Context& context) {
  const Lock lock{mutex_};
  size_ == 0 && !closed_ ? reader_.stand_by(context, crosses_runs_) : context.wake();
}

void AnyChannel::added(Lock& lock) {
  const Waker reader = size_++ == 0 ? reader_.take() : Waker{};
  lock.unlock();
  reader.wake();
}

// The writer is left asleep until it can do half a buffer's work.
void AnyChannel::removed(Lock& lock) {
  if (!writer_waits_ || size_ > bounds_.elements / 2 || full()) return lock.unlock();
  writer_waits_ = false;
  const Waker writer = writer_.take();
  lock.unlock();
  writer.wake();
}

void AnyChannel::close(const std::exception_ptr& error, std::shared_ptr<UnreadFailure> unread) noexcept {
  Lock lock{mutex_};
  if (!closed_) unread_.swap(unread);
  close(lock, error);
}

void AnyChannel::close(Lock& lock, const std::exception_ptr& error) noexcept {
  if (std::exchange(closed_, true)) return lock.unlock();
  failure_ = error;
  const Waker reader = reader_.take();
  const Waker writer = writer_.take();
  pulled_ ? give_up_waits(lock) : lock.unlock();
  reader.wake();
  writer.wake();
}

void AnyChannel::turn_away() noexcept {
  close(nullptr);
  Lock lock{mutex_};
  give_up_waits(lock);
}

void AnyChannel::stop(const std::exception_ptr& cause) noexcept {
  Lock lock{mutex_};
  if (std::exchange(stopped_, true)) return;
  cause_ = cause;
  const Waker writer = writer_.take();
  const Waker reader = reader_.take();
  give_up_waits(lock);
  reader.wake();
  writer.wake();
}

void AnyChannel::stop_after_pulls() {
  {
    const Lock lock{mutex_};
    last_pulls_ = true;
  }
  wake_writer();
}

// No wait begins any more, so the lock can be released for each.
void AnyChannel::give_up_waits(Lock& lock) noexcept {
  for (; !waits_.empty(); lock.lock()) {
    const std::exception_ptr error = read_ending();
    const std::shared_ptr<Wait> wait = end_wait(*waits_.oldest());
    lock.unlock();
    wait->give_up(error);
  }
  lock.unlock();
}

std::exception_ptr AnyChannel::read_ending() const {
  if (stopped_) return cause_;
  if (unread_) unread_->mark_read();
  return failure_;
}

const Future<Offer>& AnyChannel::refuse_to_wait(Lock& lock) {
  ++dropped_;
  const bool is_first = !std::exchange(has_refused_, true);
  const std::size_t waiting = waiting_;
  lock.unlock();
  if (is_first) {
    log_message(std::string{name_} + " refuses elements, as " + std::to_string(waiting) +
                " offers are waiting for room (wait for the answer to each offer, or raise the capacity)");
  }
  return answered(Offer::failed);
}

void AnyChannel::begin_wait(std::shared_ptr<Wait> wait) {
  Wait& added = *wait;
  added.channel_ = weak_from_this();
  added.self_ = std::move(wait);
  waits_.add(added);
  ++waiting_;
  bytes_waiting_ += added.bytes;
}

std::shared_ptr<AnyChannel::Wait> AnyChannel::end_wait(Wait& wait) {
  waits_.remove(wait);
  --waiting_;
  bytes_waiting_ -= wait.bytes;
  return std::move(wait.self_);
}

void AnyChannel::Wait::cancel() {
  const std::shared_ptr<AnyChannel> channel = channel_.lock();
  if (!channel) return;
  Lock lock{channel->mutex_};
  if (!self_) return;
  const std::shared_ptr<Wait> self = channel->end_wait(*this);
  const Waker writer = channel->last_pulls_ ? channel->writer_.take() : Waker{};
  lock.unlock();
  writer.wake();
  withdrawn(failure<Cancelled>("the offer or the pull was cancelled"));
}

std::exception_ptr AnyChannel::cause() {
  const Lock lock{mutex_};
  return cause_;
}

std::uint64_t AnyChannel::taken() {
  const Lock lock{mutex_};
  return taken_;
}

std::uint64_t AnyChannel::written() {
  const Lock lock{mutex_};
  return taken_ + size_;
}

bool AnyChannel::is_stopped() {
  const Lock lock{mutex_};
  return stopped_;
}

std::size_t AnyChannel::dropped() {
  const Lock lock{mutex_};
  return dropped_;
}

std::optional<std::exception_ptr> AnyChannel::ending() {
  const Lock lock{mutex_};
  return closed_ ? std::optional{failure_} : std::nullopt;
}

}  // namespace penstock::detail
