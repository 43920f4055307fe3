#pragma once

#include <penstock/core/context.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/interop/reactive_streams.hpp>

#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>

namespace penstock::detail {

/// What a failure does when elements before it find no demand.
enum class LateFailure : bool { waits, overtakes };

/// The half of a stage that takes elements from a publisher. Its subscriber only queues signals, and
/// the subscription is used from the stage alone.
template <class T>
class Inbound {
 public:
  Inbound(std::size_t capacity, LateFailure failure) : capacity_(capacity), failure_(failure) {}
  Inbound(Inbound&&) noexcept = default;
  ~Inbound() {
    if (shared_) shared_->leave();
  }

  [[nodiscard]] std::shared_ptr<reactive::Subscriber<T>> subscriber() const { return shared_; }

  void start(const Context& context) {
    const std::lock_guard lock{shared_->mutex};
    shared_->waker = context.waker();
  }

  /// Emits what has come, and requests more. Returns `stop` once the stage has ended.
  Ack emit(auto& next) {
    Shared& shared = *shared_;
    do {
      while (next.wants() && !batch_.empty()) {
        next.push(batch_.pop());
        if (!next.context().keep_going()) return Ack::pause;
      }
      std::unique_lock lock{shared.mutex};
      if (batch_.empty()) std::swap(batch_, shared.elements);
      if (next.wants() && !batch_.empty()) continue;
      if (shared.ended) {
        const bool overtaken = shared.error && failure_ == LateFailure::overtakes;
        return batch_.empty() || overtaken ? next.fail(shared.error) : Ack::pause;
      }
      if (!next.wants() || !shared.subscription || shared.requested > capacity_ / 2) return Ack::pause;
      const std::size_t count = capacity_ - std::exchange(shared.requested, capacity_);
      const auto subscription = shared.subscription;
      lock.unlock();
      subscription->request(static_cast<std::int64_t>(count));
    } while (next.context().keep_going());
    return Ack::pause;
  }

 private:
  struct Shared final : reactive::Subscriber<T> {
    std::mutex mutex;
    std::shared_ptr<reactive::Subscription> subscription;  // null once it needs no cancel
    Fifo<T> elements;
    std::size_t requested = 0;
    bool subscribed = false;
    bool ended = false;
    std::exception_ptr error;
    Waker waker;

    void on_subscribe(std::shared_ptr<reactive::Subscription> offered) override {
      require(offered != nullptr, "on_subscribe needs a subscription, and was given null (rule 2.13)");
      std::unique_lock lock{mutex};
      if (std::exchange(subscribed, true) || ended) {
        lock.unlock();
        return offered->cancel();
      }
      subscription = std::move(offered);
      waker.wake();
    }

    void on_next(T element) override {
      const std::lock_guard lock{mutex};
      if (ended) return;
      if (requested == 0) {
        return end(std::make_exception_ptr(
            BufferOverflow{"the publisher sent an element that was not requested (rule 1.1)"}));
      }
      --requested;
      if (elements.empty()) waker.wake();
      elements.push(std::move(element));
    }

    void on_error(std::exception_ptr failure) override {
      require(failure != nullptr, "on_error needs an exception, and was given null (rule 2.13)");
      on_ending(failure);
    }
    void on_complete() override { on_ending(nullptr); }

    void on_ending(const std::exception_ptr& failure) {
      std::shared_ptr<reactive::Subscription> spent;  // released outside the lock
      const std::lock_guard lock{mutex};
      spent.swap(subscription);
      end(failure);
    }

    void end(const std::exception_ptr& failure) {
      if (std::exchange(ended, true)) return;
      error = failure;
      waker.wake();
    }

    void leave() {
      std::unique_lock lock{mutex};
      ended = true;
      const auto active = std::move(subscription);
      const Fifo<T> dropped = std::move(elements);
      const Waker unused = std::move(waker);
      lock.unlock();
      if (active) active->cancel();
    }
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  Fifo<T> batch_;
  std::size_t capacity_;
  LateFailure failure_;
};

}  // namespace penstock::detail
