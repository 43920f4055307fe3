#include <penstock/core/waker.hpp>

#include <penstock/core/scheduler/island.hpp>

namespace penstock {

Waker::Waker(std::shared_ptr<detail::WakeCell> cell, Kind kind) noexcept
    : cell_(std::move(cell)), kind_(kind) {
  if (!cell_ || kind_ == Kind::passive) return;
  count().fetch_add(1, std::memory_order_relaxed);
  cell_->island->run().stir();
}

Waker::~Waker() {
  if (!cell_ || kind_ == Kind::passive) return;
  const bool was_last = count().fetch_sub(1) == 1 && kind_ == Kind::outside;
  if (was_last && cell_->is_watched && cell_->is_watched.exchange(false)) wake();
  if (cell_->island->run().rest()) cell_->island->run().report_deadlock();
}

std::atomic<int>& Waker::count() const {
  return kind_ == Kind::alarm ? cell_->island->run().alarms : cell_->outside;
}

void Waker::wake() const noexcept {
  if (cell_) cell_->island->post(cell_);
}

}  // namespace penstock
