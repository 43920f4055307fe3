#include <penstock/runtime/scheduler.hpp>

#include <algorithm>
#include <utility>

namespace penstock::detail {
namespace {

constinit thread_local Worker* this_worker = nullptr;

}  // namespace

Scheduler::Scheduler(std::size_t workers)
    : workers_(workers),
      most_spinners_(std::max<std::size_t>(workers / 4, 1)),
      newest_searcher_(workers_.data()) {
  for (std::size_t i = 0; i < workers; ++i) {
    workers_[i].scheduler = this;
    workers_[i].number = workers_[i].neighbour = i;
  }
}

Worker* Scheduler::own_worker() const {
  return this_worker != nullptr && this_worker->scheduler == this ? this_worker : nullptr;
}

Worker& Scheduler::likely_free_worker() const {
  Worker* const own = own_worker();
  return own != nullptr ? *own : *newest_searcher_.load(std::memory_order_relaxed);
}

Wakeup Scheduler::push(Runnable& actor) {
  Worker* const self = own_worker();
  if (self == nullptr) {
    Worker& home = actor.home != nullptr ? *actor.home : likely_free_worker();
    home.note_shared_step();
    home.queue.push(actor);
  } else if (self->is_in_turn) {
    self->queue.push_to_slot(actor);
  } else {
    self->queue.push(actor);
    return nullptr;  // it is about to choose its next actor, and calls for help if it leaves any
  }
  return wake_one();
}

void Scheduler::enlist(std::size_t number) { this_worker = &workers_[number]; }

Runnable* Scheduler::next(Runnable* unfinished) {
  Worker& self = *this_worker;
  self.is_in_turn = false;
  for (;; search(self)) {
    const TimePoint now = self.alarms.now();
    self.alarms.ring_those_due(now);
    if (!self.is_searching && now - self.compared_at >= patience()) even_out(self, now);
    Runnable* const actor = self.queue.pop(std::exchange(unfinished, nullptr), now);
    if (actor == nullptr) {
      if (stopping_) return nullptr;
      continue;
    }
    if (std::exchange(self.is_searching, false) ? --searching_ == 0 && any_actor_waits()
                                                : self.queue.size() > 0) {
      wake_one();
    }
    if (actor->home != nullptr) actor->home = &self;
    self.is_in_turn = true;
    return actor;
  }
}

// While all are busy, none searches. So each now and then relieves one other that is held up or overloaded.
void Scheduler::even_out(Worker& self, TimePoint now) {
  self.compared_at = now;
  if (workers_.size() == 1) return;
  do self.neighbour = (self.neighbour + 1) % workers_.size();
  while (self.neighbour == self.number);
  self.note_shared_step();

  RunQueue& other = workers_[self.neighbour].queue;
  const std::size_t own = self.queue.size();
  const std::size_t theirs = other.size();
  if (theirs > 0 && now - other.turn_began() > patience()) {
    self.queue.steal_from(other, theirs);
  } else if (theirs > own + own / 4 + 1) {
    self.queue.steal_from(other, (theirs - own) / 2);
  }
}

// Returns once it may have work, and still counts as searching then.
void Scheduler::search(Worker& self) {
  using namespace std::chrono_literals;
  // Each look at another's queue takes a cache line from that worker.
  constexpr unsigned spins_between_looks = 32;

  self.note_shared_step();
  if (!std::exchange(self.is_searching, true)) ++searching_;
  newest_searcher_.store(&self, std::memory_order_relaxed);

  unsigned spins = 0;
  const auto found = [&] {
    return self.queue.size() > 0 || (spins++ % spins_between_looks == 0 && steal(self, 3us));
  };
  if (found()) return;
  if (searching_ > most_spinners_) return sleep(self);
  self.spin_policy.wait(found, [&] { sleep(self); });
}

// An actor that waits alone is left to its worker for the first moments of a turn, which may be a short one.
bool Scheduler::steal(Worker& self, Duration left_to_owner) {
  for (std::size_t i = 1; i < workers_.size(); ++i) {
    RunQueue& other = workers_[(self.number + i) % workers_.size()].queue;
    const std::size_t size = other.size();
    if (size == 0 || (size == 1 && self.alarms.now() - other.turn_began() < left_to_owner)) continue;
    if (self.queue.steal_from(other, (size + 1) / 2)) return true;
  }
  return false;
}

void Scheduler::sleep(Worker& self) {
  std::unique_lock lock{sleepers_mutex_};
  sleepers_.add(self);
  self.is_asleep = true;
  ++sleeping_;
  lock.unlock();

  const bool is_needed = (--searching_ == 0 && any_actor_waits()) || stopping_;
  if (!is_needed && self.wake.acquire_by(self.alarms.earliest())) return;

  lock.lock();
  const bool is_being_woken = !self.is_asleep;
  if (!is_being_woken) rouse(self);
  lock.unlock();
  if (is_being_woken) self.wake.acquire_by(TimePoint::max());
  if (is_needed && self.queue.size() == 0) steal(self, Duration::zero());
}

bool Scheduler::any_actor_waits() const {
  return std::ranges::any_of(workers_, [](const Worker& worker) { return worker.queue.size() > 0; });
}

// The newest sleeper is woken, as its cache is the warmest.
Wakeup Scheduler::wake_one() {
  if (searching_ > 0 || sleeping_ == 0) return nullptr;
  const std::lock_guard lock{sleepers_mutex_};
  if (searching_ > 0 || sleepers_.empty()) return nullptr;
  Worker& sleeper = *sleepers_.newest();
  rouse(sleeper);
  return Wakeup{&sleeper.wake};
}

// Under the lock.
void Scheduler::rouse(Worker& sleeper) {
  sleepers_.remove(sleeper);
  sleeper.is_asleep = false;
  sleeper.note_shared_step();
  ++searching_;
  --sleeping_;
}

void Scheduler::stop() {
  stopping_ = true;
  const std::lock_guard lock{sleepers_mutex_};
  while (Worker* const sleeper = sleepers_.newest()) {
    rouse(*sleeper);
    sleeper->wake.release();
  }
}

Runnable* Scheduler::take_leftover() {
  for (Worker& worker : workers_) {
    if (Runnable* const actor = worker.queue.pop(nullptr, {})) return actor;
  }
  return nullptr;
}

std::uint64_t Scheduler::shared_steps() const {
  std::uint64_t sum = 0;
  for (const Worker& worker : workers_) sum += worker.shared_steps;
  return sum;
}

}  // namespace penstock::detail
