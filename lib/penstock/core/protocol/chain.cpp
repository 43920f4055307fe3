#include <penstock/core/protocol/chain.hpp>

#include <penstock/core/scheduler/island.hpp>

namespace penstock::detail {

Waker Chain::waker(Waker::Kind kind) {
  if (!cell_) {
    cell_ = std::make_shared<WakeCell>();
    cell_->island = island->self();
    cell_->chain = this;
  }
  return {cell_, kind};
}

Drain Chain::effective_drain() const {
  Drain all = drain;
  for (const Chain* around = host(); around != nullptr; around = around->host())
    all = all.within(around->drain);
  return all.if_bounded(bounded);
}

void Chain::mark_cut_short() {
  run->mark_cut_short();
  for (Chain* chain = this; chain != nullptr; chain = chain->host()) chain->cut_short = true;
}

}  // namespace penstock::detail
