#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/overflow.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/hot/detail/hub_tap.hpp>
#include <penstock/hot/drop_count.hpp>

#include <atomic>
#include <memory>
#include <optional>
#include <utility>

namespace penstock::detail {

/// A queue of one subscriber's own, which the writers of a hub fill.
template <class T>
class LossyTap final : HubTap {
 public:
  LossyTap(const std::shared_ptr<Hub<T>>& hub, std::size_t capacity, Overflow overflow)
      : HubTap(hub), slots_(hub->slots()), capacity_(capacity), overflow_(overflow) {}
  ~LossyTap() { detach(); }

  DropCount subscribe(const Clock& clock) {
    attach(clock);
    return DropCount{dropped_};
  }

  Ack emit(auto& next) {
    do {
      auto locked = lock(next.context());
      if (held_.empty()) {
        const auto ending = failure_ ? std::optional{failure_} : ending_or_sleep(next.context());
        locked.unlock();
        return ending ? next.fail(*ending) : Ack::pause;
      }
      if (!next.wants()) break;
      T element = held_.pop();
      locked.unlock();
      next.push(std::move(element));
    } while (next.context().keep_going());
    return Ack::pause;
  }

 private:
  void offer(HubPosition position) noexcept override {
    if (failure_) return;
    try {
      const std::size_t before = held_.size();
      if (before < capacity_ || make_room(held_, overflow_)) {
        held_.push(std::as_const(slots_[position]));
      } else if (overflow_ == Overflow::fail) {
        failure_ = overflow_of("a subscriber's buffer", capacity_);
        return;
      }
      if (before == capacity_) *dropped_ += before + 1 - held_.size();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  typename Hub<T>::Slots slots_;
  std::size_t capacity_;
  Overflow overflow_;
  std::shared_ptr<std::atomic<std::size_t>> dropped_ = std::make_shared<std::atomic<std::size_t>>(0);
  Fifo<T> held_;  // this and the failure are under the hub's lock
  std::exception_ptr failure_;
};

template <class T>
class FromHubLossily : public Stage<void, T> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;

  FromHubLossily(const std::shared_ptr<Hub<T>>& hub, std::size_t capacity, Overflow overflow)
      : tap_(std::make_unique<LossyTap<T>>(hub, capacity, overflow)) {}

  DropCount materialize(Materializer& materializer) { return tap_->subscribe(materializer.engine().clock()); }
  Ack ready(auto& next) { return tap_->emit(next); }

 private:
  std::unique_ptr<LossyTap<T>> tap_;
};

}  // namespace penstock::detail
