#include <penstock/core/scheduler/blocking_pool.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/scheduler/waiting.hpp>
#include <penstock/core/support/spinning.hpp>
#include <penstock/core/support/timed_wait.hpp>

#include <algorithm>
#include <set>

namespace penstock::detail {
namespace {

constexpr std::size_t most_lent = 256;

thread_local BlockingPool* own_pool = nullptr;

/// A job's end and the next one's submission often meet here, and a sleep costs more than either.
std::unique_lock<std::mutex> spin_then_lock(std::mutex& mutex) {
  for (int tries = 0; tries < 64; ++tries) {
    if (mutex.try_lock()) return {mutex, std::adopt_lock};
    relax();
  }
  return std::unique_lock{mutex};
}

}  // namespace

struct BlockingPool::Sleeper : Listed<Sleeper> {
  JobPtr job;
  std::atomic<bool> roused{false};
  std::condition_variable alarm;

  // Under the lock.
  void rouse(JobPtr next) {
    job = std::move(next);
    alarm.notify_one();
    roused.store(true, std::memory_order_release);  // last: one that spins leaves at once, without the lock
  }
};

BlockingJob::BlockingJob(const Where& where, bool stoppable, const std::stop_source* shared) : where_(where) {
  if (stoppable) stop_ = shared != nullptr ? *shared : std::stop_source{};
}

BlockingJob::~BlockingJob() = default;

void BlockingJob::cancel() {
  const Phase before = phase_.exchange(Phase::taken, std::memory_order_acq_rel);
  if (before == Phase::taken) return void(stop_.request_stop());
  if (before == Phase::queued) {  // so the pool is not idle, and is still there
    const std::lock_guard lock{pool_->mutex_};
    pool_->unqueue(*this);
    if (pool_->idle()) pool_->none_running_.notify_all();
  }
  refuse(failure<Cancelled>("the blocking job was cancelled"));
}

// A job of the pool that comes to need a queued one lends its place to it.
void BlockingJob::add_needs(Needs& needs) {
  if (phase_ != Phase::queued) return BlockingWork::add_needs(needs);
  if (own_pool != pool_) return;
  const std::lock_guard lock{pool_->mutex_};
  if (phase_ == Phase::queued && !pool_->borrowers_.has(*this)) pool_->borrowers_.add(*this);
}

std::string BlockingJob::name() const { return describe(Label{"the blocking job", where_}); }

BlockingPool::Waiting::Waiting(std::function<bool()> done) : done_(std::move(done)) {
  if (own_pool == nullptr) return;
  Lock lock{own_pool->mutex_};
  if (own_pool->lent_ + 1 >= own_pool->limits_.threads + most_lent) {
    throw Error{
        "too many blocking jobs wait for futures, and the pool could hang (raise blocking_threads, "
        "or use co_await or flow::map_async)"};
  }
  own_pool->lenders_.add(*this);
  ++own_pool->lent_;
  own_pool->executor_.blocking_job_rests();
  own_pool->dispatch(lock);
}

BlockingPool::Waiting::~Waiting() {
  if (own_pool == nullptr) return;
  const std::lock_guard lock{own_pool->mutex_};
  own_pool->lenders_.remove(*this);
  --own_pool->lent_;
}

BlockingPool::BlockingPool(Executor& executor, const BlockingLimits& limits)
    : executor_(executor), limits_(limits) {}

BlockingPool::~BlockingPool() = default;

void BlockingPool::submit(JobPtr job) {
  if (process_.forked()) throw Error{used_after_fork};
  const bool from_inside = in_a_stage() || is_current();
  job->pool_ = this;
  Lock lock = spin_then_lock(mutex_);
  const std::exception_ptr error = refusal(from_inside);
  if (!job->advance(Phase::fresh, error ? Phase::taken : Phase::queued)) return;
  if (error) {
    lock.unlock();
    return job->refuse(error);
  }
  BlockingJob& added = *job;
  added.self_ = std::move(job);
  queued_.add(added);
  ++queued_count_;
  if (from_inside) borrowers_.add(added);
  dispatch(lock);
}

std::exception_ptr BlockingPool::refusal(bool from_inside) const {
  if (closed_ || (stopping_ && !from_inside)) {
    return failure<Aborted>("the runtime had shut down before the blocking job was spawned");
  }
  if (queued_count_ < limits_.queued) return nullptr;
  return std::make_exception_ptr(
      BufferOverflow{std::to_string(queued_count_) +
                     " blocking jobs are queued already (raise blocking_queue, or use flow::map_blocking)"});
}

BlockingPool::JobPtr BlockingPool::unqueue(BlockingJob& job) {
  queued_.remove(job);
  --queued_count_;
  if (borrowers_.has(job)) borrowers_.remove(job);
  return std::move(job.self_);
}

// It passes over a job that is being cancelled: the thread that does so takes it out.
BlockingPool::JobPtr BlockingPool::start_next() {
  const auto is_lost = [](BlockingJob* job) {
    return job != nullptr && !job->advance(Phase::queued, Phase::taken);
  };
  BlockingJob* job = nullptr;
  if (running_count_ < limits_.threads) {
    for (job = queued_.oldest(); is_lost(job);) job = queued_.after(*job);
  } else if (running_count_ < limits_.threads + std::min(lent_, most_lent)) {
    // The newest is the likeliest to be waited for.
    for (job = borrowers_.newest(); is_lost(job); job = borrowers_.newest()) borrowers_.remove(*job);
  }
  if (job == nullptr) return nullptr;
  JobPtr started = unqueue(*job);
  running_.add(*job);
  ++running_count_;
  return started;
}

void BlockingPool::dispatch(Lock& lock) {
  while (const JobPtr job = start_next()) {
    if (Sleeper* const sleeper = sleepers_.newest()) {
      sleepers_.remove(*sleeper);
      sleeper->rouse(job);
      continue;
    }
    lock.unlock();
    try {
      executor_.spawn_detached([this, first = job]() mutable { work(std::move(first)); });
      lock.lock();
    } catch (...) {
      job->refuse(std::current_exception());
      lock.lock();
      finish(*job);
    }
  }
}

void BlockingPool::finish(BlockingJob& job) {
  running_.remove(job);
  --running_count_;
  executor_.blocking_job_rests();
  if (running_.empty()) none_running_.notify_all();
}

void BlockingPool::work(JobPtr job) {
  own_pool = this;
  while (job) {
    if (stopping_) job->stop_.request_stop();
    BlockingWork::current = job.get();
    job->run();
    BlockingWork::current = nullptr;
    Lock lock = spin_then_lock(mutex_);
    finish(*job);
    job = start_next();
    if (!job) job = await_job(lock);
  }
  own_pool = nullptr;
}

BlockingPool::JobPtr BlockingPool::await_job(Lock& lock) {
  thread_local SpinPolicy spin_policy;
  Sleeper self;
  const auto roused = [&] { return self.roused.load(std::memory_order_acquire); };
  sleepers_.add(self);
  lock.unlock();
  spin_policy.wait(roused, [&] {
    lock.lock();
    wait_by(self.alarm, lock, later(std::chrono::steady_clock::now(), limits_.idle), roused);
    if (!roused()) sleepers_.remove(self);
  });
  return std::move(self.job);
}

bool BlockingPool::is_current() const { return own_pool == this; }

bool BlockingPool::working() const {
  const std::lock_guard lock{mutex_};
  bool found = running_count_ > lent_;
  if (!found) lenders_.for_each([&](const Waiting& waiting) { found = found || waiting.done_(); });
  return found;
}

std::size_t BlockingPool::running() const {
  const std::lock_guard lock{mutex_};
  return running_count_;
}

bool BlockingPool::wait_idle(TimePoint deadline) {
  if (auto* pump = Pump::current()) {
    const auto none_left = [this] {
      const std::lock_guard lock{mutex_};
      return idle();
    };
    return pump->run_until(none_left, deadline);
  }
  Lock lock{mutex_};
  return wait_by(none_running_, lock, deadline, [this] { return idle(); });
}

std::string BlockingPool::unfinished() const {
  const std::lock_guard lock{mutex_};
  if (running_.empty()) return {};
  std::set<std::string> places;
  running_.for_each([&](const BlockingJob& job) { places.insert(describe(Label{"job", job.where_})); });

  std::string text =
      std::to_string(running_count_) + " running and " + std::to_string(queued_count_) + " queued";
  const char* separator = ": ";
  for (const auto& place : places) text.append(std::exchange(separator, ", ")).append(place);
  return text;
}

void BlockingPool::request_stop() {
  Lock lock{mutex_};
  stopping_ = true;
  // A job goes to the back once it has been told, and one that starts from now on tells itself.
  for (std::size_t left = running_count_; left > 0 && !running_.empty(); --left) {
    running_.add(running_.pop());
    std::stop_source stop = running_.newest()->stop_;
    lock.unlock();  // a stop callback is user code
    stop.request_stop();
    lock.lock();
  }
}

bool BlockingPool::close() {
  const std::lock_guard lock{mutex_};
  if (!idle()) return false;
  closed_ = true;
  while (!sleepers_.empty()) sleepers_.pop().rouse(nullptr);
  return true;
}

}  // namespace penstock::detail
