#include <penstock/core/marks/acknowledgements.hpp>

namespace penstock::detail {

namespace {

constexpr std::size_t most_marks = 256;

}  // namespace

Mark::Mark(std::shared_ptr<Acknowledgements> source, Kind kind, std::shared_ptr<Fate> fate)
    : source_(std::move(source)), fate_(std::move(fate)), kind_(kind) {}

Mark& Mark::operator=(Mark&& other) noexcept {
  drop(nullptr);
  source_ = std::move(other.source_);
  fate_ = std::move(other.fate_);
  away_ = std::move(other.away_);
  kind_ = other.kind_;
  is_overtaken_ = other.is_overtaken_;
  return *this;
}

void Mark::drop(const std::exception_ptr& cause) noexcept {
  if (!fate_) return;
  if (cause) source_->fail(cause);
  fate_->dropped = true;
  fate_.reset();
}

void Mark::pass_over() noexcept {
  if (fate_) fate_->is_passed_over = true;
  drop(nullptr);
}

void Mark::leave_run() {
  if (fate_ && !away_) away_ = source_->source_.from_outside();
}

void Mark::arrive_in(const Run& run) {
  if (away_ && source_->run_.lock().get() == &run) away_ = Waker{};
}

Acknowledgements::Acknowledgements(const Context& source)
    : source_(source.passive_waker()), run_(source.chain().run->weak_from_this()) {}

bool Acknowledgements::has_room() {
  const std::lock_guard lock{mutex_};
  return positions_.size() < most_marks;
}

Mark Acknowledgements::position(Acknowledge acknowledge, bool after_cancel) {
  const std::lock_guard lock{mutex_};
  dropped_ = nullptr;
  newest_position_ = next_serial_++;
  positions_.emplace(newest_position_, Pending{std::move(acknowledge), after_cancel});
  auto fate = std::make_shared<Mark::Fate>(shared_from_this(), newest_position_);
  fate->lease = Lease{*run_.lock(), nullptr};  // the source is running, and so its run is
  return {shared_from_this(), Mark::Kind::position, std::move(fate)};
}

Mark Acknowledgements::barrier() {
  const std::lock_guard lock{mutex_};
  const Serial serial = *barriers_.insert(next_serial_++).first;
  return {shared_from_this(), Mark::Kind::barrier, std::make_shared<Mark::Fate>(shared_from_this(), serial)};
}

Acknowledgements::Acknowledge Acknowledgements::take_dropped() {
  const std::lock_guard lock{mutex_};
  return std::exchange(dropped_, nullptr);
}

bool Acknowledgements::has_dropped() {
  const std::lock_guard lock{mutex_};
  return dropped_ != nullptr;
}

bool Acknowledgements::has_ended() {
  const std::lock_guard lock{mutex_};
  return has_ended_ && positions_.empty();
}

void Acknowledgements::fail(const std::exception_ptr& cause) noexcept {
  {
    const std::lock_guard lock{mutex_};
    if (!failure_) failure_ = cause;
  }
  source_.wake();
}

std::exception_ptr Acknowledgements::failure() {
  const std::lock_guard lock{mutex_};
  return failure_;
}

void Acknowledgements::settle(const Mark::Fate& fate) noexcept {
  const Serial serial = fate.serial;
  const bool dropped = fate.dropped;
  std::unique_lock lock{mutex_};
  if (barriers_.erase(serial) != 0) {
    has_dropped_a_barrier_ = has_dropped_a_barrier_ || dropped;
  } else if (const auto pending = positions_.find(serial); pending == positions_.end()) {
    return;  // a later one has covered it
  } else if (!dropped) {
    pending->second.passed_at = next_serial_;
  } else {
    if (serial == newest_position_ && !fate.is_passed_over) dropped_ = std::move(pending->second.acknowledge);
    positions_.erase(pending);
    source_.wake();
  }

  if (std::exchange(is_calling_, true)) return;
  while (Acknowledge acknowledge = take_safe()) {
    lock.unlock();
    try {
      std::exchange(acknowledge, nullptr)();
    } catch (...) {
      fail(std::current_exception());
    }
    lock.lock();
  }
  is_calling_ = false;
}

// The newest that is safe covers those before it.
Acknowledgements::Acknowledge Acknowledgements::take_safe() {
  if (failure_) return nullptr;
  for (auto after = positions_.end(); after != positions_.begin(); --after) {
    Pending& pending = std::prev(after)->second;
    if (!pending.passed_at || (pending.after_cancel && has_dropped_a_barrier_)) continue;
    if (!barriers_.empty() && *barriers_.begin() < *pending.passed_at) continue;
    Acknowledge acknowledge = std::move(pending.acknowledge);
    if (positions_.size() >= most_marks) source_.wake();
    positions_.erase(positions_.begin(), after);
    return acknowledge;
  }
  return nullptr;
}

}  // namespace penstock::detail
