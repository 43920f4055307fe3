#include <penstock/guard/detail/loop.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/log.hpp>
#include <penstock/core/scheduler/island.hpp>
#include <penstock/core/support/timed_wait.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace penstock::detail {
namespace {

// Whoever ends a guard that can close at once waits for that, so that its port can be opened again
// straight away. The limit is for a callback or a destructor that blocks.
TimePoint shortly() { return std::chrono::steady_clock::now() + std::chrono::seconds{2}; }

constexpr const char* closed_by_runtime = "the runtime shut down before the task ran";

std::exception_ptr aborted(const char* reason) { return failure<Aborted>(reason); }

std::exception_ptr cancelled() {
  return failure<Cancelled>("the guard's queue was cancelled before the task ran");
}

/// For a hook whose failure nobody could be given. Returns whether it ran without one.
bool call_and_log(const std::function<void()>& hook, const char* complaint) noexcept {
  try {
    if (hook) hook();
    return true;
  } catch (...) {
    log_exception(complaint);
    return false;
  }
}

}  // namespace

/// Tasks that have been taken out of the mailbox, to be refused once the lock is free.
class GuardLoop::Refused {
 public:
  void add(std::shared_ptr<GuardTask> task) {
    tasks_.add(*task);
    tasks_.newest()->refused_ = std::move(task);
    ++count;
  }

  void tell(const std::exception_ptr& reason) {
    while (!tasks_.empty()) std::exchange(tasks_.pop().refused_, nullptr)->deliver(reason);
  }

  std::size_t count = 0;

 private:
  IntrusiveList<GuardTask> tasks_;
};

GuardLoop::GuardLoop(Executor& executor, AnyResource resource, std::size_t capacity, const Where& where)
    : mailbox_(capacity),
      executor_(executor),
      interruptible_(resource.interrupt != nullptr),
      idles_(resource.idle != nullptr),
      where_(where),
      resource_(std::move(resource)) {}

void GuardLoop::serve() noexcept {
  current = this;
  Lock lock{mutex_};
  while (await_work(lock)) {
    busy_ = true;
    resource_in_use_.store(true, std::memory_order_relaxed);
    std::exception_ptr unfit;
    if (resource_.prepare || needs_recovery_) {
      lock.unlock();
      unfit = make_fit();
      lock.lock();
    }
    if (closed_by_ != nullptr) unfit = nullptr;  // a last task, such as motors off, is always tried
    if (has_work()) run_first(lock, unfit);
    resource_in_use_.store(false, std::memory_order_relaxed);
    busy_ = false;
  }
  const bool by_runtime = closed_by_ == closed_by_runtime;
  lock.unlock();
  release_resource(by_runtime);
  current = nullptr;
}

std::vector<PriorityLoad> GuardLoop::load() {
  const Lock lock{mutex_};
  return mailbox_.load();
}

bool GuardLoop::has_work() const { return mailbox_.first() != nullptr && !mailbox_.first()->reserved; }

bool GuardLoop::is_ending() const {
  return closed_by_ != nullptr || (retired_ && mailbox_.first() == nullptr);
}

bool GuardLoop::working() {
  const Lock lock{mutex_};
  if (awaited_ != nullptr) return awaited_->ready();
  return !released_ && (busy_ || has_work() || is_ending());
}

void GuardLoop::sleeps_until(const Outcome* outcome) noexcept {
  const Lock lock{mutex_};
  awaited_ = outcome;
  if (outcome != nullptr) executor_.blocking_job_rests();
}

// Returns false if there will be none.
bool GuardLoop::await_work(Lock& lock) {
  while (!has_work()) {
    if (is_ending()) return false;
    executor_.blocking_job_rests();
    if (watchers_ > 0) progress_.notify_all();
    doze(lock);
  }
  return true;
}

void GuardLoop::doze(Lock& lock) {
  dozing_ = true;
  alerted_.store(false, std::memory_order_relaxed);
  lock.unlock();
  spin_policy_.wait([this] { return alerted_.load(std::memory_order_relaxed); }, [this] { sleep(); });
  lock.lock();
}

void GuardLoop::sleep() {
  const auto alerted = [this] { return alerted_.load(std::memory_order_relaxed); };
  Lock lock{mutex_};
  sleeping_ = true;
  for (bool idling = idles_; idling && !alerted(); lock.lock()) {
    lock.unlock();
    idling = call_and_log(resource_.idle, "a guard's idle hook threw: ");
  }
  alarm_.wait(lock, alerted);
  sleeping_ = false;
}

std::exception_ptr GuardLoop::make_fit() noexcept {
  try {
    if (needs_recovery_) resource_.recover();
    needs_recovery_ = false;
    if (resource_.prepare) resource_.prepare();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

void GuardLoop::run_first(Lock& lock, const std::exception_ptr& unfit) {
  std::shared_ptr<GuardTask> task = mailbox_.take_first();
  if (task->may_wait()) waiting_task_ = task;
  lock.unlock();

  if (!unfit && !task->perform(resource_.object.get())) needs_recovery_ = resource_.recover != nullptr;

  resource_in_use_.store(false, std::memory_order_relaxed);
  if (waiting_task_) {
    const std::lock_guard forget{mutex_};
    waiting_task_.reset();
  }
  task->deliver(unfit);
  task.reset();
  lock.lock();
}

void GuardLoop::release_resource(bool by_runtime) {
  AnyResource last;
  {
    const std::lock_guard no_interrupt{resource_lifetime_};
    std::swap(last, resource_);
  }
  call_and_log(last.finish, "a guard's finish hook threw: ");
  last = AnyResource{};
  by_runtime ? ended_.fail(aborted("the runtime shut down")) : ended_.set();
  const std::lock_guard lock{mutex_};
  released_ = true;
  executor_.blocking_job_rests();
  progress_.notify_all();
}

void GuardLoop::submit(std::shared_ptr<GuardTask> task) {
  if (process_.forked()) throw Error{used_after_fork};
  Lock lock{mutex_};
  if (mailbox_.has_room_for(task->priority())) return enqueue(lock, std::move(task));
  lock.unlock();
  task->deliver(std::make_exception_ptr(BufferOverflow{
      "the guard's mailbox has no room for another task of priority " + std::to_string(task->priority()) +
      " (use guard.flow, which waits, or raise capacity)"}));
}

void GuardLoop::post(std::shared_ptr<GuardTask> task) {
  Lock lock{mutex_};
  task->reserved = false;
  if (task->revoked) {
    lock.unlock();
    return task->deliver(cancelled());
  }
  task->queued() ? alert(lock) : enqueue(lock, std::move(task));
}

void GuardLoop::reserve(std::shared_ptr<GuardTask> task) {
  const std::lock_guard lock{mutex_};
  task->reserved = true;
  if (closed_by_ == nullptr) mailbox_.add(std::move(task));
}

void GuardLoop::end_reservation(GuardTask& task) {
  Lock lock{mutex_};
  if (task.reserved) take_out(lock, task);
}

bool GuardLoop::withdraw(GuardTask& task) {
  Lock lock{mutex_};
  return take_out(lock, task);
}

std::size_t GuardLoop::cancel_queued() {
  Lock lock{mutex_};
  if (closed_by_ != nullptr) return 0;
  Refused taken = take_all();
  alert(lock);
  taken.tell(cancelled());
  return taken.count;
}

bool GuardLoop::take_out(Lock& lock, GuardTask& task) {
  if (!task.queued()) return false;
  const auto removed = mailbox_.remove(task);
  alert(lock);
  return true;
}

void GuardLoop::enqueue(Lock& lock, std::shared_ptr<GuardTask> task) {
  if (const char* reason = closed_by_) {
    lock.unlock();
    return task->deliver(aborted(reason));
  }
  try {
    mailbox_.add(std::move(task));
  } catch (const std::bad_alloc&) {
    lock.unlock();
    return task->deliver(std::current_exception());
  }
  alert(lock);
}

// Has the actor look at the mailbox again, and unlocks.
void GuardLoop::alert(Lock& lock) {
  const bool dozed = std::exchange(dozing_, false);
  const bool slept = dozed && sleeping_;
  if (dozed) alerted_.store(true, std::memory_order_relaxed);
  lock.unlock();
  if (!slept) return;
  alarm_.notify_one();
  if (!idles_) return;
  const std::lock_guard alive{resource_lifetime_};
  call_and_log(resource_.wake, "a guard's wake hook threw: ");
}

void GuardLoop::retire() {
  if (process_.forked()) return;
  Lock lock{mutex_};
  retired_ = true;
  const bool idle = mailbox_.first() == nullptr && !resource_in_use_.load(std::memory_order_relaxed);
  alert(lock);
  if (idle) await_release(shortly());
}

void GuardLoop::close() {
  if (process_.forked()) return;
  shut("the guard was closed before the task ran");
  await_release(TimePoint::max());
}

void GuardLoop::abort() {
  shut(closed_by_runtime);
  if (interruptible_ || !resource_in_use_.load(std::memory_order_relaxed)) await_release(shortly());
}

void GuardLoop::close_after(std::shared_ptr<GuardTask> last) {
  Lock lock{mutex_};
  if (closed_by_ != nullptr) return enqueue(lock, std::move(last));
  refuse_tasks(lock, "the guard was closed before the task ran", std::move(last));
}

bool GuardLoop::closed() {
  const std::lock_guard lock{mutex_};
  return closed_by_ != nullptr;
}

void GuardLoop::shut(const char* reason) {
  Lock lock{mutex_};
  if (!std::exchange(shut_, true)) refuse_tasks(lock, reason, nullptr);
}

// Unlocks. The resource is interrupted only if no last task needs it.
void GuardLoop::refuse_tasks(Lock& lock, const char* reason, std::shared_ptr<GuardTask> last) {
  closed_by_ = reason;
  Refused taken = take_all();
  const auto running = waiting_task_;
  const bool at_once = last == nullptr;
  if (last) mailbox_.add(std::move(last));
  alert(lock);

  if (running) running->interrupt();
  {
    const std::lock_guard alive{resource_lifetime_};
    at_once ? call_and_log(resource_.interrupt, "a guard's interrupt hook threw: ")
            : call_and_log(resource_.hurry, "a guard's hurry hook threw: ");
  }
  taken.tell(aborted(reason));
}

GuardLoop::Refused GuardLoop::take_all() {
  Refused taken;
  while (GuardTask* const first = mailbox_.first()) {
    std::shared_ptr<GuardTask> task = mailbox_.remove(*first);
    if (!task->reserved) {
      taken.add(std::move(task));
    } else {  // its stream owns it too, and is refused when it posts
      task->revoked = closed_by_ == nullptr;
      ++taken.count;
    }
  }
  return taken;
}

// Neither a task of its own nor a stage may wait.
void GuardLoop::await_release(TimePoint deadline) {
  if (current == this || Island::current() != nullptr) return;
  const auto released_by = [this](TimePoint time) {
    Lock lock{mutex_};
    return wait_by(progress_, lock, time, [this] { return released_; });
  };
  if (deadline != TimePoint::max()) return void(released_by(deadline));
  std::optional<Wait> wait;
  if (current != nullptr) wait.emplace(weak_from_this());
  TimePoint log_at = std::chrono::steady_clock::now() + unlogged_wait;
  while (!released_by(wait ? std::chrono::steady_clock::now() + std::chrono::milliseconds{20} : log_at)) {
    if (wait) wait->refuse_a_cycle();
    if (std::chrono::steady_clock::now() < log_at) continue;
    log_at = TimePoint::max();
    log_message("close() is still waiting for " + name() +
                " (have its task check its stop token, or give the guard an interrupt hook)");
  }
}

bool GuardLoop::wait_idle(TimePoint deadline) {
  Lock lock{mutex_};
  ++watchers_;
  const bool idle = wait_by(progress_, lock, deadline, [this] {
    return retired_ || closed_by_ != nullptr ? released_ : !busy_ && mailbox_.first() == nullptr;
  });
  --watchers_;
  return idle;
}

std::string GuardLoop::name() const { return describe(Label{"the guard", where_}); }

}  // namespace penstock::detail
