#include <penstock/core/waker.hpp>

#include <penstock/core/scheduler/island.hpp>

namespace penstock {

Waker::Waker(std::shared_ptr<detail::WakeCell> cell, bool outside) noexcept
    : cell_(std::move(cell)), outside_(outside) {
  if (cell_ && outside_) cell_->island->run().stir();
}

Waker::~Waker() {
  if (cell_ && outside_ && cell_->island->run().rest()) cell_->island->run().report_deadlock();
}

bool Waker::belongs_to(const detail::Run& run) const { return cell_ && &cell_->island->run() == &run; }

void Waker::wake() const noexcept {
  if (cell_) cell_->island->post(cell_);
}

}  // namespace penstock
