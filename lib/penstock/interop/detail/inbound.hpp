#pragma once

#include <penstock/core/channel/channel.hpp>
#include <penstock/core/context.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/interop/reactive_streams.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace penstock::detail {

/// What a failure does when elements before it find no demand.
enum class LateFailure : bool { waits, overtakes };

/// The half of a stage that takes elements from a publisher. Its subscriber only queues signals, and
/// the subscription is used from the stage alone.
template <class T>
class Inbound {
 public:
  /// By default it requests so few that they take little memory even if they are large.
  Inbound(const std::optional<Count>& capacity, LateFailure failure)
      : capacity_(Bounds::of(capacity, Weighed<T> ? 32 : 256, sizeof(T)).elements), failure_(failure) {}
  Inbound(Inbound&&) noexcept = default;
  ~Inbound() {
    if (shared_) shared_->leave();
  }

  /// Call it once. If the last copy goes before an ending has been signalled, the stream fails.
  [[nodiscard]] std::shared_ptr<reactive::Subscriber<T>> subscriber() const {
    return handle_to(shared_, [](Shared& left) {
      left.on_ending(failure<Aborted>("a subscriber was let go without on_complete or on_error"));
    });
  }

  /// Emits what has come, and requests more. Returns `stop` once the stage has ended.
  Ack emit(auto& next) {
    Channel<T>& channel = *shared_->channel;
    while (std::optional<T> element =
               channel.take(next.context(), [&](const T& /*any*/) { return next.wants(); })) {
      --expected_;
      if (next.push(std::move(*element)) == Ack::stop || !next.context().keep_going()) return Ack::pause;
    }
    if (const std::optional<std::exception_ptr> ending = channel.ending()) {
      const bool overtaken = *ending && failure_ == LateFailure::overtakes && !next.wants();
      return channel.drained() || overtaken ? next.fail(*ending) : Ack::pause;
    }
    if (next.wants() && expected_ <= capacity_ / 2 && shared_->request(capacity_ - expected_))
      expected_ = capacity_;
    return Ack::pause;
  }

 private:
  struct Shared final : reactive::Subscriber<T> {
    const std::shared_ptr<Channel<T>> channel =
        std::make_shared<Channel<T>>("a subscriber", Bounds{SIZE_MAX});
    std::atomic<std::size_t> requested{0};
    std::mutex mutex;
    std::shared_ptr<reactive::Subscription> subscription;  // null once it needs no cancel
    bool takes_subscription = true;

    void on_subscribe(std::shared_ptr<reactive::Subscription> offered) override {
      require(offered != nullptr, "on_subscribe needs a subscription, and was given null (rule 2.13)");
      std::unique_lock lock{mutex};
      if (std::exchange(takes_subscription, false)) subscription.swap(offered);
      lock.unlock();
      offered ? offered->cancel() : channel->wake_reader();
    }

    void on_next(T element) override {
      if (requested == 0) {
        return channel->close(
            failure<BufferOverflow>("the publisher sent an element that was not requested (rule 1.1)"));
      }
      --requested;
      channel->try_offer(std::move(element));
    }

    void on_error(std::exception_ptr error) override {
      require(error != nullptr, "on_error needs an exception, and was given null (rule 2.13)");
      on_ending(error);
    }
    void on_complete() override { on_ending(nullptr); }

    void on_ending(const std::exception_ptr& error) {
      const auto spent = give_up_subscription();
      channel->close(error);
    }

    /// Returns false if there is no subscription to ask.
    bool request(std::size_t count) {
      std::unique_lock lock{mutex};
      const auto asked = subscription;
      lock.unlock();
      if (!asked) return false;
      requested += count;
      asked->request(static_cast<std::int64_t>(count));
      return true;
    }

    void leave() {
      channel->discard(nullptr);
      if (const auto active = give_up_subscription()) active->cancel();
    }

    std::shared_ptr<reactive::Subscription> give_up_subscription() {
      const std::lock_guard lock{mutex};
      takes_subscription = false;
      return std::move(subscription);
    }
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  std::size_t capacity_;
  std::size_t expected_ = 0;  // requested, and not yet emitted
  LateFailure failure_;
};

}  // namespace penstock::detail
