#include <penstock/hot/detail/hub.hpp>

#include <penstock/core/scheduler/island.hpp>
#include <penstock/hot/detail/hub_tap.hpp>
#include <penstock/hot/detail/lockstep.hpp>

#include <algorithm>
#include <bit>

namespace penstock::detail {

std::exception_ptr ended_by_shutdown() {
  return std::make_exception_ptr(Aborted{"the runtime shut down before the hot source had ended"});
}

void check_hub(const HotOptions& options) {
  const std::size_t buffer = options.buffer.value_or(1).value;
  require(buffer > 0, "a hot source needs a buffer of at least 1");
  require(buffer <= largest_hub && options.replay.value <= largest_hub,
          "a hot source can buffer, and replay, at most 268,435,456 elements");
  require(options.replay_span > Duration::zero(), "replay_span must be positive");
  require(options.replay_span == Duration::max() || options.replay.value > 0,
          "replay_span needs replay too, as the most elements to keep");
}

AnyHub::AnyHub(Audience audience, const HotOptions& options, Bounds bounds)
    : bounds_(bounds), audience_(audience), options_(options), locksteps_(std::make_unique<Locksteps>()) {
  check_hub(options);
  limit_ = bounds.elements;
  mask_ = std::bit_ceil(bounds.elements + options.replay.value) - 1;
  if (options.replay_span != Duration::max()) stamps_.resize(mask_ + 1);
}

AnyHub::~AnyHub() = default;

AnyHub::Change::~Change() {
  hub_.review();
  std::optional<Promise<void>> room;
  if (hub_.worth_a_write()) room.swap(hub_.room_for_threads_);
  // Only now, or a writer with the bias could take the room before those who wait for it have heard of it.
  hub_.bias_.set_limit(hub_.limit_.load(std::memory_order_relaxed));
  wake_and_unlock();
  if (room) room->set();
}

// One at a time, so that it takes no memory. Those that are woken help with the rest as they pass.
void AnyHub::Change::wake_and_unlock() {
  Sleepers& due = hub_.due_;
  const auto alive = due.several() ? hub_.shared_from_this() : nullptr;  // a wake may end its last owner
  while (due.several()) {
    Waker waker = due.pop();
    lock_.unlock();
    std::exchange(waker, {}).wake();
    lock_.lock();
  }
  const Waker last = due.empty() ? Waker{} : due.pop();
  lock_.unlock();
  last.wake();
}

void AnyHub::review() {
  if (winding_down_ && feeders_ == 0) end(cut_short_ ? ended_by_shutdown() : nullptr);
  if (subscribers_ >= awaited_subscribers_) awaited_subscribers_ = 0;
  const bool unheard = holds_.empty() && (forgets() || (audience_ == Audience::sole && closed()));
  must_announce_ = unheard || !want_elements_.empty() || !taps_.empty() || !stamps_.empty();
  if (must_announce_ || closed()) stop_the_writer();

  if (!holds_.empty()) unread_ = *holds_.begin();
  if (unheard) unread_ = tail();
  if (unread_ > first_ + options_.replay.value) {
    const HubPosition kept = unread_ - options_.replay.value;
    destroy(std::exchange(first_, kept), kept);
  }
  const bool takes_more = !ledger_.full(unread_) && !closed() && awaited_subscribers_ == 0;
  limit_.store(takes_more ? unread_ + bounds_.elements : 0, std::memory_order_relaxed);

  if (worth_a_write()) {
    // To wake them all would cost each element more as there are more. Each that finds room wakes the next
    // few.
    const std::size_t few = closed() ? SIZE_MAX : 4;
    want_room_.move_to(due_, few - missed_room_.move_to(due_, few));
  }
  if (closed()) {
    want_elements_.move_to(due_);
    watch_for_closing_.move_to(due_);
  }
}

void AnyHub::book() {
  const Change change{*this};
  stop_the_writer();
  ledger_.book(tail());
}

void AnyHub::announce(std::unique_lock<BriefMutex>& lock, const Clock* clock) {
  const Change change{*this, std::move(lock)};
  const HubPosition position = tail() - 1;
  if (!stamps_.empty()) {
    if (options_.clock != nullptr) clock = options_.clock;
    stamps_[position & mask_] = clock != nullptr ? clock->now() : std::chrono::steady_clock::now();
  }
  taps_.for_each([position](HubTap& tap) { tap.offer(position); });
  want_elements_.move_to(due_);
  bias_.break_streak();
}

void AnyHub::move_hold(Holds::iterator& hold, HubPosition position) {
  auto node = holds_.extract(hold);
  node.value() = position;
  hold = holds_.insert(holds_.end(), std::move(node));
}

HubPosition AnyHub::admit(const Clock& clock) {
  ++subscribers_;
  HubPosition present = forgets() ? tail() : unread_;
  if (const Lockstep* const here = locksteps_->here()) {
    present = here->present();
    here->members.oldest()->last_until = 0;
  }
  HubPosition from = present - std::min<HubPosition>(options_.replay.value, present - first_);
  if (!stamps_.empty()) {
    const TimePoint now = (options_.clock != nullptr ? *options_.clock : clock).now();
    while (from < present && now - stamps_[from & mask_] >= options_.replay_span) ++from;
  }
  return from;
}

void AnyHub::end(const std::exception_ptr& error) {
  if (closed_.exchange(true, std::memory_order_relaxed)) return;
  failure_ = error;
  taps_.for_each([&](HubTap& tap) { tap.close(error); });
}

void AnyHub::close(const std::exception_ptr& error) {
  const Change change{*this};
  end(error);
}

void AnyHub::wind_down() {
  const Change change{*this};
  winding_down_ = true;
}

void AnyHub::expect_feeder() {
  const std::lock_guard lock{mutex_};
  cut_short_ = true;
}

void AnyHub::wait_for_subscribers(std::size_t count) {
  const Change change{*this};
  awaited_subscribers_ = count;
}

void AnyHub::wait_for_room() {
  std::unique_lock lock{mutex_};
  if (worth_a_write()) return;
  if (!room_for_threads_) room_for_threads_.emplace();
  const Future<void> room = room_for_threads_->future();
  lock.unlock();
  room.wait();
}

bool AnyHub::over() {
  const std::lock_guard lock{mutex_};
  return closed() && locksteps_->here() == nullptr;
}

std::size_t AnyHub::subscribers() {
  const std::lock_guard lock{mutex_};
  return subscribers_;
}

bool AnyHub::has_unread() {
  const std::lock_guard lock{mutex_};
  return unread_ != tail();
}

}  // namespace penstock::detail
