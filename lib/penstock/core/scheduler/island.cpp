#include <penstock/core/scheduler/island.hpp>

#include <penstock/core/protocol/link_state.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/scheduler/watchdog.hpp>

#include <algorithm>
#include <utility>

namespace penstock::detail {
namespace {
thread_local Island* running = nullptr;
}  // namespace

Waker Chain::waker(bool outside) {
  if (!cell_) cell_ = std::make_shared<WakeCell>(WakeCell{island->self(), this});
  return {cell_, outside};
}

/// A chain that its island asks directly.
class Island::Driver final : public Listed<Driver>, public Chain {
 public:
  Driver(Island& home, Seam<void> first) : head(std::move(first)) {
    island = &home;
    run = home.run_.get();
    budget = &home.budget_;
  }

  void wake() noexcept override {
    if (!std::exchange(queued, true)) island->enqueue(*this);
  }

  void hurry() noexcept override {
    constexpr unsigned deepest = 16;  // drivers inside one another, so that the stack stays bounded
    if (polled || island->hurried_ == deepest) return wake();
    const Label* const caller = own_thread.own_stage();
    ++island->hurried_;
    poll();
    own_thread.enter(caller);
    --island->hurried_;
    if (ended) wake();
  }

  void poll() noexcept {
    polled = true;
    if (!std::exchange(started, true)) head.start(*this);
    if (!ended) head.ready();
    polled = false;
  }

  Seam<void> head;
  Driver* next_woken = nullptr;
  bool queued = false;
  bool started = false;
  bool polled = false;  // at this moment
};

Island::Island(std::shared_ptr<Run> run) : run_(std::move(run)) {}

Island::~Island() = default;

Island& Island::make(Run& run) {
  auto island = std::make_shared<Island>(run.shared_from_this());
  island->self_ = island;
  return *island;
}

Island* Island::current() { return running; }

void Island::drive(Seam<void> head) {
  Driver& driver = *new Driver{*this, std::move(head)};
  driver.wake();
  const std::lock_guard lock{mutex_};
  drivers_.add(driver);
}

void Island::begin(bool killed) {
  run_->lease();
  run_->stir();
  killed_ = killed;
  if (killed) budget_.interrupt();
  actor_ = &run_->engine().executor().spawn(*this);
  actor_->schedule();
}

void Island::post(const std::shared_ptr<WakeCell>& cell) {
  const std::lock_guard lock{mutex_};
  if (killed_ || std::exchange(cell->posted, true)) return;
  inbox_.push_back(cell);
  alert();
}

void Island::wake_all() {
  const std::lock_guard lock{mutex_};
  wake_all_ = true;
  alert();
}

void Island::kill() {
  const std::lock_guard lock{mutex_};
  killed_ = true;
  alert();
}

IslandState Island::state() {
  const std::lock_guard lock{mutex_};
  const ThreadState* const thread = thread_.load(std::memory_order_acquire);
  IslandState island{.parked = !scheduled_, .running = thread != nullptr, .running_for = running_for()};
  if (thread != nullptr) island.stage = thread->stage();
  if (ending_) return island;
  drivers_.for_each([&](const Driver& driver) {
    island.chains.emplace_back();
    driver.head.list_in(island);
  });
  return island;
}

std::shared_ptr<Island> Island::wake_if_parked() {
  const std::lock_guard lock{mutex_};
  if (scheduled_) return nullptr;
  auto self = self_;
  wake_all_ = true;
  alert();
  return self;
}

bool Island::at_rest() {
  const std::lock_guard lock{mutex_};
  return !scheduled_ || ending_;
}

Duration Island::running_for() const {
  const ThreadState* const thread = thread_.load(std::memory_order_acquire);
  const TimePoint now = std::chrono::steady_clock::now();
  return thread != nullptr ? now - std::min(thread->since.load(), now) : Duration::zero();
}

// Under the lock, which also keeps the island from ending, and so its runtime from going, meanwhile.
void Island::alert() {
  budget_.interrupt();
  if (std::exchange(scheduled_, true)) return;
  run_->stir();
  actor_->schedule();
}

Turn Island::run_slice() noexcept {
  Island* const outer = std::exchange(running, this);
  budget_.begin_slice();
  own_thread.enter(nullptr);
  own_thread.since = budget_.last_look();
  if (Watchdog* const watch = run_->engine().hold_watch()) watch->slice_begun();
  const Turn turn = work();  // after `wait` or `done`, this island may be gone
  own_thread.since.store(TimePoint::max(), std::memory_order_relaxed);
  running = outer;
  return turn;
}

void Island::visit(Chain& chain) noexcept {
  Island* const outer = std::exchange(running, this);
  chain.hurry();
  while (first_woken_ != nullptr && !budget_.interrupted()) poll_next();
  running = outer;
  if (!budget_.interrupted() && !drivers_.empty()) return;
  const std::lock_guard lock{mutex_};
  alert();
}

Turn Island::work() {
  thread_.store(&own_thread, std::memory_order_release);
  while (!drivers_.empty()) {
    if (budget_.interrupted() && !read_news()) break;
    if (first_woken_ != nullptr && !budget_.expired()) {
      poll_next();
      continue;
    }
    thread_.store(nullptr, std::memory_order_relaxed);
    if (first_woken_ != nullptr) return Turn::again;
    if (park()) return Turn::wait;
    thread_.store(&own_thread, std::memory_order_release);
  }
  end();
  return Turn::done;
}

void Island::enqueue(Driver& driver) {
  driver.next_woken = nullptr;
  (first_woken_ == nullptr ? first_woken_ : last_woken_->next_woken) = &driver;
  last_woken_ = &driver;
}

void Island::poll_next() {
  Driver& driver = *std::exchange(first_woken_, first_woken_->next_woken);
  driver.queued = false;
  driver.poll();
  budget_.spend(1);
  if (driver.ended && !driver.queued) drop(driver);  // a queued one goes when its turn comes
}

void Island::drop(Driver& driver) {
  driver.queued = true;  // for good, as its stages may wake it while they go
  {
    const std::lock_guard lock{mutex_};
    drivers_.remove(driver);
  }
  driver.head = {};
  delete &driver;
}

// Returns false if the island has been killed.
bool Island::read_news() {
  const std::lock_guard lock{mutex_};
  budget_.clear_interrupt();
  for (const auto& cell : inbox_) {
    cell->posted = false;
    if (cell->chain != nullptr) cell->chain->wake();
  }
  inbox_.clear();
  if (std::exchange(wake_all_, false)) {
    drivers_.for_each([](Driver& driver) { driver.wake(); });
  }
  return !killed_;
}

bool Island::park() {
  std::unique_lock lock{mutex_};
  if (budget_.interrupted()) return false;
  if (!run_->rest()) {
    scheduled_ = false;
    return true;
  }
  run_->stir();
  lock.unlock();
  run_->report_deadlock();
  return false;
}

void Island::end() {
  {
    const std::lock_guard lock{mutex_};
    killed_ = ending_ = true;
    inbox_.clear();
  }
  if (!drivers_.empty()) {
    const std::exception_ptr cause = run_->cause();
    drivers_.for_each([&](Driver& driver) {
      driver.queued = true;
      if (!driver.ended) driver.cause = cause;
    });
    drivers_.for_each([](Driver& driver) { driver.head = {}; });
    while (!drivers_.empty()) drop(*drivers_.newest());
  }
  const auto self = std::move(self_);
  run_->remove(*this);
  if (run_->rest()) run_->report_deadlock();
  run_->release();
}

}  // namespace penstock::detail
