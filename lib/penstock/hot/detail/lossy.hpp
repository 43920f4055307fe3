#pragma once

#include <penstock/core/channel/channel.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/hot/detail/hub_tap.hpp>
#include <penstock/hot/drop_count.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace penstock::detail {

/// A subscriber with a channel of its own, which the writers of a hub fill.
template <class T>
class FromHubLossily : public Stage<void, T> {
 public:
  static constexpr bool stateless = true;
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;  // the hub winds down instead
  static constexpr bool accepts = true;

  FromHubLossily(const std::shared_ptr<Hub<T>>& hub, std::size_t capacity, Overflow overflow)
      : tap_(std::make_unique<Tap>(hub, capacity, overflow)) {}

  DropCount materialize(Materializer& materializer) {
    tap_->attach(materializer.engine().clock());
    return DropCount{tap_->channel};
  }

  Ack ready(auto& next) {
    if (next.context().stops_accepting()) tap_->wind_down();
    return tap_->channel->emit(next);
  }

 private:
  struct Tap final : HubTap {
    Tap(const std::shared_ptr<Hub<T>>& hub, std::size_t capacity, Overflow overflow)
        : HubTap(hub),
          slots(hub->slots()),
          channel(std::make_shared<Channel<T>>("a subscriber's buffer", Bounds{capacity}, overflow)) {}
    ~Tap() {
      detach();
      channel->discard(nullptr);
    }

    void offer(HubPosition position) noexcept override {
      try {
        channel->try_offer(T(std::as_const(slots[position])));
      } catch (...) {
        close(std::current_exception());
      }
    }
    void close(const std::exception_ptr& error) noexcept override { channel->close(error); }

    typename Hub<T>::Slots slots;
    std::shared_ptr<Channel<T>> channel;
  };

  std::unique_ptr<Tap> tap_;
};

}  // namespace penstock::detail
