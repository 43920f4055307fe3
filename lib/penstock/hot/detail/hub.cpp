#include <penstock/hot/detail/hub.hpp>

#include <penstock/core/engine/island.hpp>
#include <penstock/hot/detail/hub_reader.hpp>

#include <algorithm>
#include <bit>

namespace penstock::detail {
namespace {

std::exception_ptr shut_down() {
  return std::make_exception_ptr(Aborted{"the runtime shut down before the hot source had ended"});
}

}  // namespace

void check_hub(const HotOptions& options) {
  constexpr std::size_t most = std::size_t{1} << 28;
  require(options.buffer.value > 0, "a hot source needs a buffer of at least 1");
  require(options.buffer.value <= most && options.replay.value <= most,
          "a hot source can buffer, and replay, at most 268,435,456 elements");
  require(options.replay_span > Duration::zero(), "replay_span must be positive");
  require(options.replay_span == Duration::max() || options.replay.value > 0,
          "replay_span needs replay too, as the most elements to keep");
}

AnyHub::AnyHub(Audience audience, const HotOptions& options) : audience_(audience), options_(options) {
  check_hub(options);
  limit_ = options.buffer.value;
  mask_ = std::bit_ceil(options.buffer.value + options.replay.value) - 1;
  if (options.replay_span != Duration::max()) stamps_.resize(mask_ + 1);
}

AnyHub::~AnyHub() = default;

AnyHub::Change::~Change() {
  hub_.review(due);
  std::optional<Promise<void>> room;
  if (hub_.worth_a_write()) room.swap(hub_.room_for_threads_);
  lock_.unlock();
  if (room) room->set();
}

void AnyHub::review(DueWakes& due) {
  if (winding_down_ && feeders_ == 0) end(cut_short_ ? shut_down() : nullptr);
  if (subscribers_ >= awaited_subscribers_) awaited_subscribers_ = 0;

  if (!holds_.empty()) {
    unread_ = holds_.front().position;
  } else if (audience_ < Audience::backlog || (audience_ == Audience::sole && closed())) {
    unread_ = tail_;
  }
  if (unread_ > first_ + options_.replay.value) {
    const HubPosition kept = unread_ - options_.replay.value;
    destroy(std::exchange(first_, kept), kept);
  }
  limit_ = closed() || awaited_subscribers_ > 0 ? 0 : unread_ + options_.buffer.value;

  if (worth_a_write()) want_room_.wake(due);
  if (closed()) {
    want_elements_.wake(due);
    watch_for_closing_.wake(due);
  }
  must_announce_ = holds_.empty() || !want_elements_.empty() || !taps_.empty() || !stamps_.empty();
}

void AnyHub::announce(std::unique_lock<BriefMutex>& lock, const Clock* clock) {
  Change change{*this, std::move(lock)};
  if (!stamps_.empty()) {
    if (options_.clock != nullptr) clock = options_.clock;
    stamps_[(tail_ - 1) & mask_] = clock != nullptr ? clock->now() : std::chrono::steady_clock::now();
  }
  for (HubTap* tap : taps_) tap->offer(tail_ - 1);
  want_elements_.wake(change.due);
}

void AnyHub::hold(HubPosition position) {
  const auto at = std::ranges::lower_bound(holds_, position, {}, &Hold::position);
  if (at != holds_.end() && at->position == position) {
    ++at->readers;
  } else {
    holds_.insert(at, {position, 1});
  }
}

void AnyHub::release(HubPosition position) {
  const auto at = std::ranges::lower_bound(holds_, position, {}, &Hold::position);
  if (--at->readers == 0) holds_.erase(at);
}

HubPosition AnyHub::admit(const Clock& clock) {
  ++subscribers_;
  HubPosition present = audience_ < Audience::backlog ? tail_ : unread_;
  if (const auto here = locksteps_.find(Island::current()); here != locksteps_.end()) {
    present = here->second->present();
  }
  HubPosition from = present - std::min<HubPosition>(options_.replay.value, present - first_);
  if (!stamps_.empty()) {
    const TimePoint now = (options_.clock != nullptr ? *options_.clock : clock).now();
    while (from < present && now - stamps_[from & mask_] >= options_.replay_span) ++from;
  }
  return from;
}

void AnyHub::end(const std::exception_ptr& error) {
  if (!closed_.exchange(true, std::memory_order_relaxed)) failure_ = error;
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
  return closed() && !locksteps_.contains(Island::current());
}

std::size_t AnyHub::subscribers() {
  const std::lock_guard lock{mutex_};
  return subscribers_;
}

HubFeeder::HubFeeder(std::shared_ptr<AnyHub> hub, Role role) : hub_(std::move(hub)), role_(role) {
  const std::lock_guard lock{hub_->mutex_};
  feeding_ = !hub_->winding_down_;
  if (feeding_) ++hub_->feeders_;
}

HubFeeder::~HubFeeder() {
  if (feeding_) end(shut_down());
}

Ack HubFeeder::ready(const Context& context) {
  const std::lock_guard lock{hub_->mutex_};
  if (!feeding_ || hub_->closed()) return Ack::stop;
  if (!closing_.waker) hub_->watch_for_closing_.add(closing_, context.passive_waker());
  if (hub_->worth_a_write()) return Ack::more;
  hub_->want_room_.add(room_, context.waker());
  return Ack::pause;
}

std::exception_ptr HubFeeder::refusal() const {
  const std::lock_guard lock{hub_->mutex_};
  if (hub_->failure_) return hub_->failure_;
  return std::make_exception_ptr(Cancelled{"the hub or subject that this stream feeds takes no more"});
}

void HubFeeder::end(const std::exception_ptr& cause) {
  if (!std::exchange(feeding_, false)) return;
  const bool aborted = holds<Aborted>(cause);
  const AnyHub::Change change{*hub_};
  hub_->want_room_.remove(room_);
  hub_->watch_for_closing_.remove(closing_);
  --hub_->feeders_;
  if (aborted) hub_->cut_short_ = true;
  if (role_ == ends_the_hub) hub_->end(cause);
}

std::exception_ptr true_ending(const Context& context, const std::exception_ptr& cause) {
  return !cause && context.chain().run->cut_short() ? shut_down() : cause;
}

void HubTap::attach(const Clock& clock) {
  const AnyHub::Change change{*hub_};
  hub_->taps_.push_back(this);
  for (HubPosition position = hub_->admit(clock); position != hub_->tail_; ++position) offer(position);
}

void HubTap::detach() {
  const AnyHub::Change change{*hub_};
  hub_->want_elements_.remove(sleep_);
  hub_->subscribers_ -= std::erase(hub_->taps_, this);
}

std::unique_lock<BriefMutex> HubTap::lock(const Context& context) const {
  if (context.chain().run->draining()) hub_->wind_down();
  return std::unique_lock{hub_->mutex_};
}

std::optional<std::exception_ptr> HubTap::ending_or_sleep(const Context& context) {
  if (hub_->closed()) return hub_->failure_;
  hub_->want_elements_.add(sleep_, context.waker());
  return std::nullopt;
}

}  // namespace penstock::detail
