#include <penstock/core/scheduler/blocking_pool.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/scheduler/waiting.hpp>
#include <penstock/core/support/spinning.hpp>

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

struct BlockingPool::Sleeper {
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
  if (take()) return refuse(std::make_exception_ptr(Cancelled{"the blocking job was cancelled"}));
  stop_.request_stop();
}

void BlockingJob::before_waiting() {
  if (own_pool == nullptr || own_pool != pool_ || taken_) return;
  const std::lock_guard lock{own_pool->mutex_};
  own_pool->borrowers_.push(shared_from_this());
}

BlockingPool::Waiting::Waiting(std::function<bool()> done) : done_(std::move(done)) {
  if (own_pool == nullptr) return;
  Lock lock{own_pool->mutex_};
  if (own_pool->lenders_.size() + 1 >= own_pool->limits_.threads + most_lent) {
    throw Error{
        "too many blocking jobs wait for futures, and the pool could hang (raise blocking_threads, "
        "or use co_await or flow::map_async)"};
  }
  own_pool->lenders_.push_back(this);
  own_pool->executor_.blocking_job_rests();
  own_pool->dispatch(lock);
}

BlockingPool::Waiting::~Waiting() {
  if (own_pool == nullptr) return;
  const std::lock_guard lock{own_pool->mutex_};
  std::erase(own_pool->lenders_, this);
}

BlockingPool::BlockingPool(Executor& executor, const BlockingLimits& limits)
    : executor_(executor), limits_(limits) {}

BlockingPool::~BlockingPool() = default;

void BlockingPool::submit(JobPtr job) {
  const bool from_inside = in_a_stage() || is_current();
  job->pool_ = this;
  Lock lock = spin_then_lock(mutex_);
  if (const auto error = refusal(from_inside)) {
    lock.unlock();
    if (job->take()) job->refuse(error);
    return;
  }
  if (from_inside) borrowers_.push(job);
  queued_.push(std::move(job));
  dispatch(lock);
}

std::exception_ptr BlockingPool::refusal(bool from_inside) const {
  if (closed_ || (stopping_ && !from_inside)) {
    return std::make_exception_ptr(Aborted{"the runtime had shut down before the blocking job was spawned"});
  }
  if (queued_.size() < limits_.queued) return nullptr;
  return std::make_exception_ptr(
      BufferOverflow{std::to_string(queued_.size()) +
                     " blocking jobs are queued already (raise blocking_queue, or use flow::map_blocking)"});
}

BlockingPool::JobPtr BlockingPool::start_next() {
  while (!borrowers_.empty() && borrowers_.front()->taken_) borrowers_.drop_front();
  JobPtr job;
  do {
    const std::size_t count = running_.size();
    if (count < limits_.threads && !queued_.empty()) {
      job = queued_.pop();
    } else if (count < limits_.threads + std::min(lenders_.size(), most_lent) && !borrowers_.empty()) {
      job = std::move(borrowers_.back());  // the newest is the likeliest to be waited for
      borrowers_.drop_back();
      if (!queued_.empty() && queued_.back() == job) queued_.drop_back();
    } else {
      return nullptr;
    }
  } while (!job->take());
  running_.push_back(job);
  return job;
}

void BlockingPool::dispatch(Lock& lock) {
  while (const JobPtr job = start_next()) {
    if (!sleepers_.empty()) {
      sleepers_.back()->rouse(job);
      sleepers_.pop_back();
      continue;
    }
    lock.unlock();
    try {
      executor_.spawn_detached([this, first = job]() mutable { work(std::move(first)); });
      lock.lock();
    } catch (...) {
      const std::string reason = describe(std::current_exception());
      job->refuse(std::make_exception_ptr(Error{"cannot start a thread for a blocking job: " + reason}));
      lock.lock();
      finish(job);
    }
  }
}

void BlockingPool::finish(const JobPtr& job) {
  std::erase(running_, job);
  executor_.blocking_job_rests();
  if (running_.empty()) none_running_.notify_all();
}

void BlockingPool::work(JobPtr job) {
  own_pool = this;
  while (job) {
    if (stopping_) job->stop_.request_stop();
    job->run();
    Lock lock = spin_then_lock(mutex_);
    finish(job);
    job = start_next();
    if (!job) job = await_job(lock);
  }
  own_pool = nullptr;
}

BlockingPool::JobPtr BlockingPool::await_job(Lock& lock) {
  thread_local SpinPolicy spin_policy;
  Sleeper self;
  const auto roused = [&] { return self.roused.load(std::memory_order_acquire); };
  sleepers_.push_back(&self);
  lock.unlock();
  spin_policy.wait(roused, [&] {
    lock.lock();
    self.alarm.wait_until(lock, later(std::chrono::steady_clock::now(), limits_.idle), roused);
    if (!roused()) std::erase(sleepers_, &self);
  });
  return std::move(self.job);
}

bool BlockingPool::is_current() const { return own_pool == this; }

bool BlockingPool::working() const {
  const std::lock_guard lock{mutex_};
  return running_.size() > lenders_.size() ||
         std::ranges::any_of(lenders_, [](const Waiting* waiting) { return waiting->done_(); });
}

bool BlockingPool::wait_idle(TimePoint deadline) {
  if (auto* pump = Pump::current()) {
    const auto none_left = [this] {
      const std::lock_guard lock{mutex_};
      return running_.empty();
    };
    return pump->run_until(none_left, deadline);
  }
  Lock lock{mutex_};
  return none_running_.wait_until(lock, deadline, [this] { return running_.empty(); });
}

std::string BlockingPool::unfinished() const {
  const std::lock_guard lock{mutex_};
  if (running_.empty()) return {};
  std::set<std::string> places;
  for (const auto& job : running_) places.insert(describe(Label{"job", job->where_}));
  std::size_t waiting = 0;
  for (std::size_t i = 0; i < queued_.size(); ++i) waiting += queued_[i]->taken_ ? 0 : 1;
  std::string text = std::to_string(running_.size()) + " running and " + std::to_string(waiting) + " queued";
  const char* separator = ": ";
  for (const auto& place : places) text.append(std::exchange(separator, ", ")).append(place);
  return text;
}

void BlockingPool::request_stop() {
  Lock lock{mutex_};
  stopping_ = true;
  const std::vector<JobPtr> running = running_;
  lock.unlock();  // a stop callback is user code
  for (const auto& job : running) job->stop_.request_stop();
}

bool BlockingPool::close() {
  const std::lock_guard lock{mutex_};
  if (!running_.empty()) return false;
  closed_ = true;
  for (Sleeper* sleeper : std::exchange(sleepers_, {})) sleeper->rouse(nullptr);
  return true;
}

}  // namespace penstock::detail
