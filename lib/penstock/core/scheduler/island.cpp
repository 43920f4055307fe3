#include <penstock/core/scheduler/island.hpp>

#include <penstock/core/checkpoint/saver.hpp>
#include <penstock/core/protocol/hosted_chain.hpp>
#include <penstock/core/protocol/link_state.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/scheduler/waits_for.hpp>
#include <penstock/core/scheduler/watchdog.hpp>
#include <penstock/core/time/time_scope.hpp>

#include <algorithm>
#include <utility>

namespace penstock::detail {
/// A chain that its island asks directly.
class Island::Driver final : public Listed<Driver>, public Listed<Driver, Woken>, public Chain {
 public:
  Driver(Island& home, Seam<void> first, std::shared_ptr<Remains> held, ChainClock clock)
      : head(std::move(first)), own_scope(std::move(clock.scope)) {
    if (clock.is_event_time)
      time = own_scope ? own_scope.get() : home.run_->engine().clock().as_event_clock();
    remains_ = std::move(held);
    island = &home;
    run = home.run_.get();
    budget = &home.budget_;
  }

  void wake() noexcept override {
    if (!queued) {
      if (own_scope && !own_scope->note_woken(*this)) return;
      queued = true;
      island->woken_.add(*this);
    }
    if (!island->wakes_idly && !std::exchange(has_news, true)) ++island->woken_with_news_;
  }

  [[nodiscard]] std::shared_ptr<TimeScope> scope() const override { return own_scope; }

  void poll() noexcept {
    if (own_scope) own_scope->note_polling();
    if (!std::exchange(started, true)) head.start(*this);
    if (!ended) head.ready();
    if (own_scope) own_scope->note_polled(*this);
  }

  Seam<void> head;
  std::shared_ptr<TimeScope> own_scope;
  bool queued = false;
  bool has_news = false;
  bool started = false;
};

Island::Island(std::shared_ptr<Run> run) : run_(std::move(run)) {}

Island::~Island() = default;

Island& Island::make(Run& run, bool is_parallel) {
  auto island = std::make_shared<Island>(run.shared_from_this());
  Executor& executor = run.engine().executor();
  island->actor_ = is_parallel ? &executor.spawn_parallel(*island) : &executor.spawn(*island);
  island->self_ = island;
  return *island;
}

Island* Island::current() { return running_; }

void Island::drive(Seam<void> head, std::shared_ptr<Remains> remains, Drain drain, ChainClock clock) {
  Driver& driver = *new Driver{*this, std::move(head), std::move(remains), std::move(clock)};
  driver.drain = drain;
  driver.wake();
  const std::lock_guard lock{mutex_};
  drivers_.add(driver);
}

Wakeup Island::begin(bool killed) noexcept {
  run_->lease();
  run_->stir();
  killed_ = killed;
  if (killed) budget_.interrupt();
  return actor_->schedule();
}

void Island::post(const std::shared_ptr<WakeCell>& cell) noexcept {
  Wakeup worker;
  const std::lock_guard lock{mutex_};
  if (killed_ || cell->posted) return;
  cell->posted = cell;
  inbox_.add(*cell);
  worker = alert();
}

void Island::wake_all() {
  Wakeup worker;
  const std::lock_guard lock{mutex_};
  wake_all_ = true;
  worker = alert();
}

void Island::kill() {
  Wakeup worker;
  const std::lock_guard lock{mutex_};
  killed_ = true;
  worker = alert();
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
  Wakeup worker;
  const std::lock_guard lock{mutex_};
  if (scheduled_) return nullptr;
  auto self = self_;
  wake_all_ = true;
  worker = alert();
  return self;
}

// Both sides modify `thread_`, so whichever comes second acquires what the other did before.
bool Island::is_between_slices() {
  const ThreadState* none = nullptr;
  return thread_.compare_exchange_strong(none, nullptr);
}

bool Island::at_rest() {
  const std::lock_guard lock{mutex_};
  return !scheduled_ || ending_;
}

std::unique_lock<BriefMutex> Island::hold_if_parked() {
  std::unique_lock lock{mutex_};
  if (scheduled_) lock.unlock();
  return lock;
}

void Island::add_to(WaitsFor& graph) const {
  IslandState state{.nameless = true, .parked = true};
  const auto add = [&](const auto& chain, const Context* host) {
    state.chains.assign(1, {});
    chain.list_in(state);
    graph.add_chain(state.chains.back(), host);
  };
  drivers_.for_each([&](const Driver& driver) { add(driver.head, nullptr); });
  hosted.for_each([&](const HostedChain& chain) {
    if (!chain.ended) add(chain, chain.host_stage());
  });
}

std::shared_ptr<Island> Island::claim() {
  scheduled_ = true;
  return self_;
}

void Island::unclaim() noexcept {
  Wakeup worker;
  const std::lock_guard lock{mutex_};
  scheduled_ = false;
  if (budget_.interrupted() || !woken_.empty()) worker = alert();
}

Duration Island::running_for() const {
  const ThreadState* const thread = thread_.load(std::memory_order_acquire);
  const TimePoint now = std::chrono::steady_clock::now();
  return thread != nullptr ? now - std::min(thread->since.load(), now) : Duration::zero();
}

// Under the lock, which also keeps the island from ending, and so its runtime from going, meanwhile.
Wakeup Island::alert() {
  budget_.interrupt();
  if (std::exchange(scheduled_, true)) return nullptr;
  run_->stir();
  return actor_->schedule();
}

Turn Island::run_slice() noexcept {
  Island* const outer = std::exchange(running_, this);
  own_thread.enter(nullptr);
  const TimePoint outer_since = own_thread.since.load(std::memory_order_relaxed);  // a playback nests slices
  budget_.begin_slice(run_->engine().watchdog());
  const Turn turn = work();  // after `wait` or `done`, this island may be gone
  own_thread.since.store(outer_since, std::memory_order_relaxed);
  running_ = outer;
  return turn;
}

void Island::finish_visit() noexcept {
  while (!woken_.empty() && !budget_.interrupted()) poll_next();
  if (!budget_.interrupted() && !drivers_.empty()) return;
  Wakeup worker;
  const std::lock_guard lock{mutex_};
  worker = alert();
}

Turn Island::work() {
  thread_.exchange(&own_thread);
  while (!drivers_.empty()) {
    if (budget_.interrupted() && !read_news()) break;
    if (!woken_.empty() && !budget_.expired()) {
      poll_next();
      continue;
    }
    thread_.store(nullptr, std::memory_order_release);
    budget_.hide();
    if (!woken_.empty()) return Turn::again;
    if (park()) return Turn::wait;
    budget_.show();
    thread_.exchange(&own_thread);
  }
  budget_.hide();
  end();
  return Turn::done;
}

bool Island::has_woken_besides(const Chain& chain) const {
  const Chain* driven = &chain;
  while (driven->host() != nullptr) driven = driven->host();
  return woken_with_news_ > (static_cast<const Driver*>(driven)->has_news ? 1U : 0U);
}

void Island::poll_next() {
  Driver& driver = woken_.pop();
  driver.queued = false;
  if (std::exchange(driver.has_news, false)) --woken_with_news_;
  driver.poll();
  budget_.spend(1);
  if (driver.ended && !driver.queued) drop(driver);  // a queued one goes when its turn comes
}

void Island::drop(Driver& driver) {
  driver.queued = driver.has_news = true;  // for good, as its stages may wake it while they go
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
  while (!inbox_.empty()) {
    const std::shared_ptr cell = std::move(inbox_.pop().posted);
    if (cell->chain != nullptr) cell->chain->wake();
  }
  if (std::exchange(wake_all_, false)) {
    drivers_.for_each([](Driver& driver) { driver.wake(); });
    hosted.for_each([](HostedChain& chain) { chain.wake(); });
  }
  return !killed_;
}

std::shared_ptr<Saver> Island::saver_that_waits() const {
  Saver* const saver = run_->saver();
  return saver != nullptr && saver->waits_for(*this) ? saver->shared_from_this() : nullptr;
}

bool Island::park() {
  std::unique_lock lock{mutex_};
  if (budget_.interrupted()) return false;
  if (!run_->rest()) {
    run_->note_change();
    scheduled_ = false;
    const std::shared_ptr<Saver> saver = saver_that_waits();
    lock.unlock();  // the saver's island has a lock too, and the watchdog takes both
    if (saver) saver->note_rest();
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
    while (!inbox_.empty()) const std::shared_ptr unread = std::move(inbox_.pop().posted);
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
  if (const auto saver = saver_that_waits()) saver->note_rest();
  if (run_->rest()) run_->report_deadlock();
  run_->release();
}

}  // namespace penstock::detail
