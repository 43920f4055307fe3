#include <penstock/flow/detail/worker_pool.hpp>

#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/scheduler/waiting.hpp>

#include <algorithm>
#include <chrono>
#include <mutex>

namespace penstock::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration batch_time = 25us;
constexpr Duration slice = 200us;

TimePoint real_time() { return std::chrono::steady_clock::now(); }

}  // namespace

class WorkerPool::Worker final : public Job {
 public:
  Worker(std::shared_ptr<WorkerPool> pool, const Context& context)
      : lease_(context.lease()), pool_(std::move(pool)), actor_(context.engine().executor().spawn(*this)) {}

  void wake() {
    busy_ = pool_->waker_.from_outside();
    actor_.schedule();
  }

  Turn run_slice() noexcept override {
    const OnScheduler no_waiting;
    WorkerPool& pool = *pool_;
    const TimePoint began = real_time();
    for (TimePoint time = began; time - began < slice;) {
      Waker no_longer_busy;  // goes after the lock, since that may end the run
      std::unique_lock lock{pool.mutex_};
      if (pool.dismissed_) {
        lock.unlock();
        delete this;
        return Turn::done;
      }
      if (cost_ > Duration::zero()) pool.note_cost(std::exchange(cost_, {}));
      claim.first = std::max(claim.first, std::exchange(reached_, 0));
      Span span = pool.find_work(*this);
      if (span.first == span.last) {
        no_longer_busy = std::move(busy_);
        return Turn::wait;
      }
      const bool is_own = span.first == claim.first && span.last == claim.last;
      lock.unlock();
      const auto count = static_cast<Duration::rep>(pool.work_through(span, began + slice));
      if (is_own) reached_ = span.first;
      const TimePoint before = std::exchange(time, real_time());
      if (count > 0) cost_ = (time - before) / count;
    }
    return Turn::again;
  }

  Span claim;  // under the pool's lock

 private:
  Lease lease_;  // first, so that it outlasts the user's function and elements
  std::shared_ptr<WorkerPool> pool_;
  Actor& actor_;
  Waker busy_;  // keeps the run from being taken for deadlocked
  Duration cost_{};
  Position reached_ = 0;  // in its claim
};

WorkerPool::WorkerPool(std::size_t workers, std::size_t capacity, const Context& context)
    : size_(workers),
      capacity_(capacity),
      waker_(context.passive_waker()),
      resting_(workers),
      window_(2 * workers) {
  workers_.reserve(workers);
  asleep_.reserve(workers);
}

WorkerPool::~WorkerPool() = default;

void WorkerPool::rouse(const Context& context) {
  std::unique_lock lock{mutex_};
  Worker* worker = nullptr;
  if (!asleep_.empty()) {
    worker = asleep_.back();
    asleep_.pop_back();
  } else if (workers_.size() < size_) {
    worker = workers_.emplace_back(new Worker{shared_from_this(), context});
  } else {
    return;
  }
  --resting_;
  lock.unlock();
  worker->wake();
}

void WorkerPool::dismiss() {
  std::unique_lock lock{mutex_};
  dismissed_ = true;
  const std::vector<Worker*> asleep = std::move(asleep_);
  lock.unlock();
  for (Worker* worker : asleep) worker->wake();
}

void WorkerPool::result_taken(std::size_t bytes, Position oldest, const Context& context) {
  oldest_ = oldest;
  const std::size_t before = bytes != 0 ? bytes_waiting_.fetch_sub(bytes) : bytes_waiting_.load();
  if (before < result_bytes) return;
  for (std::size_t wanted = sated() ? 1 : size_; wanted > 0 && resting_.load() > 0; --wanted) rouse(context);
}

// Under the lock. If there is none, the worker is asleep from now on.
WorkerPool::Span WorkerPool::find_work(Worker& worker) {
  if (const Span span = claim_work(worker); span.first != span.last) return span;
  ++resting_;
  const Span span = claim_work(worker);  // the stage may have made more, and not have seen us rest
  span.first != span.last ? void(--resting_) : asleep_.push_back(&worker);
  return span;
}

WorkerPool::Span WorkerPool::claim_work(Worker& worker) {
  if (sated()) {
    const Position oldest = oldest_.load();
    return {oldest, has_work(oldest) ? oldest + 1 : oldest};
  }
  const auto has_work_left = [this](Span& claim) {
    while (claim.first != claim.last && !has_work(claim.first)) ++claim.first;
    return claim.first != claim.last;
  };
  if (has_work_left(worker.claim)) return worker.claim;
  if (const Position waiting = end_.load() - claimed_; waiting > 0) {
    const Position count = std::clamp<Position>(waiting / size_, 1, batch_);
    worker.claim = {claimed_, claimed_ + count};
    claimed_ += count;
    return worker.claim;
  }
  for (Worker* other : workers_) {
    if (has_work_left(other->claim)) return {other->claim.first, other->claim.first + 1};
  }
  return {};
}

std::size_t WorkerPool::work_through(Span& span, TimePoint until) {
  std::size_t count = 0;
  while (span.first != span.last && !dismissed_.load(std::memory_order_relaxed)) {
    if (!try_work(span.first++)) continue;
    ++count;
    if (awaited_.load() && awaited_.exchange(false)) waker_.wake();
    if (sated() || coarse_time() >= until) break;
  }
  return count;
}

void WorkerPool::note_cost(Duration each) {
  const std::size_t most_batch = std::max<std::size_t>(capacity_ / size_ / 4, 1);
  batch_ = std::clamp<std::size_t>(static_cast<std::size_t>(batch_time / each), 1,
                                   std::min(2 * batch_, most_batch));
  const std::size_t for_each_worker = 2 + static_cast<std::size_t>(2 * slice / each);
  window_.store(std::min(for_each_worker * size_, capacity_), std::memory_order_relaxed);
}

}  // namespace penstock::detail
