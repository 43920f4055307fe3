#include <penstock/hot/detail/serial_executor.hpp>

namespace penstock::detail {

class SerialExecutor::Queued final : public Actor, public Job {
 public:
  Queued(SerialExecutor& owner, Job& job) : owner_(owner), job_(job), number_(++owner.spawned_) {}

  Wakeup schedule() noexcept override {
    std::unique_lock lock{owner_.mutex_};
    if (owner_.closed_) {
      lock.unlock();
      return owner_.host_.spawn(*this).schedule();
    }
    owner_.queue_.push(this);
    owner_.has_work_.store(true, std::memory_order_release);
    if (std::exchange(owner_.asleep_, false)) owner_.driver_.wake();
    return nullptr;
  }
  [[nodiscard]] std::uint64_t number() const override { return number_; }

  /// Deletes this when the job is done.
  Turn work() noexcept {
    const Turn turn = job_.run_slice();
    if (turn == Turn::done) delete this;
    return turn;
  }

  /// On the host, where each `schedule` has an actor to itself.
  Turn run_slice() noexcept override { return work() == Turn::again ? Turn::again : Turn::done; }

 private:
  SerialExecutor& owner_;
  Job& job_;
  std::uint64_t number_;
};

Actor& SerialExecutor::spawn(Job& job) {
  ++alive_;
  return *new Queued{*this, job};
}

void SerialExecutor::spawn_detached(std::function<void()> body) {
  const std::lock_guard lock{mutex_};
  has_threads_ = true;
  threads_.emplace_back(std::move(body));
}

void SerialExecutor::blocking_job_rests() noexcept {
  const std::lock_guard lock{mutex_};
  driver_.wake();
}

void SerialExecutor::open(Waker driver) {
  const std::lock_guard lock{mutex_};
  driver_ = std::move(driver);
}

void SerialExecutor::close() {
  std::unique_lock lock{mutex_};
  closed_ = true;
  Fifo<Queued*> waiting = std::move(queue_);
  const Waker driver = std::move(driver_);
  lock.unlock();
  while (!waiting.empty()) waiting.pop()->schedule();
}

bool SerialExecutor::run_one() {
  if (!has_work()) return false;
  std::unique_lock lock{mutex_};
  Queued* const actor = queue_.pop();
  has_work_.store(!queue_.empty(), std::memory_order_relaxed);
  lock.unlock();
  const Turn turn = actor->work();
  if (turn == Turn::again) actor->schedule();  // NOLINT(clang-analyzer-cplusplus.NewDelete): not done
  if (turn == Turn::done) --alive_;
  return true;
}

bool SerialExecutor::sleep() {
  const std::lock_guard lock{mutex_};
  return asleep_ = queue_.empty();
}

}  // namespace penstock::detail
