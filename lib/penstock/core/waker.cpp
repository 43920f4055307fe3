#include <penstock/core/waker.hpp>

#include <penstock/core/scheduler/island.hpp>

namespace penstock {

Waker::Waker(std::shared_ptr<detail::WakeCell> cell, Kind kind) noexcept
    : cell_(std::move(cell)), kind_(kind) {
  if (!cell_ || kind_ == Kind::passive) return;
  if (kind_ == Kind::alarm || cell_->outside.fetch_add(1, std::memory_order_relaxed) == 0)
    cell_->island->run().stir();
}

Waker::~Waker() {
  if (!cell_ || kind_ == Kind::passive) return;
  if (kind_ == Kind::outside && cell_->outside.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (cell_->island->run().rest()) cell_->island->run().report_deadlock();
}

bool Waker::belongs_to(const detail::Run& run) const { return cell_ && &cell_->island->run() == &run; }

void Waker::wake() const noexcept {
  if (cell_) cell_->island->post(cell_);
}

}  // namespace penstock
