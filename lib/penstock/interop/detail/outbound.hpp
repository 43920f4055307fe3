#pragma once

#include <penstock/core/context.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/core/protocol/result.hpp>
#include <penstock/interop/reactive_streams.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace penstock::detail {

/// The subscription of a stream's one subscriber, as far as it does not depend on the element type.
class StreamSubscription : public reactive::Subscription {
 public:
  void request(std::int64_t count) noexcept override;
  void cancel() noexcept override;

  void set_waker(Waker waker);
  /// Whether the stage must stop: the subscriber has cancelled, or has broken a rule.
  [[nodiscard]] bool stopped() const { return stopped_.load(std::memory_order_acquire); }
  /// The rule that it broke, if any. Only once it has stopped.
  [[nodiscard]] const std::exception_ptr& breach() const { return breach_; }
  /// Logs it, stops the stage, and signals nothing further.
  void subscriber_threw(const std::exception_ptr& error);

 protected:
  void stop(const std::exception_ptr& breach);  // under the lock
  /// Records the stream's ending, under the lock. Returns false if it had one.
  bool record_ending(const std::exception_ptr& error);

  std::mutex mutex_;
  std::int64_t demand_ = 0;  // that the stage has not yet taken
  bool cancelled_ = false;
  bool ended_ = false;
  std::exception_ptr error_;
  std::optional<UnreadFailure> unread_;
  Waker waker_;

 private:
  std::atomic<bool> stopped_{false};
  std::exception_ptr breach_;
};

/// The half of a stage that gives elements to a subscriber, which may come before, during or after
/// the run. The stage calls `on_next` itself, so nothing is buffered.
template <class T>
class Outbound {
  using Subscriber = reactive::Subscriber<T>;

 public:
  Outbound() = default;
  Outbound(Outbound&&) noexcept = default;
  ~Outbound() { abort(nullptr); }

  /// Call it once. If the publisher goes without a subscriber, the stage stops.
  [[nodiscard]] std::shared_ptr<reactive::Publisher<T>> publisher() const {
    return std::make_shared<OneShot>(shared_);
  }

  void start(const Context& context) { shared_->set_waker(context.waker()); }

  /// Whether the subscriber wants an element. After `stop`, see `breach`.
  Ack demand() {
    if (shared_->stopped()) return Ack::stop;
    if (credit_ == 0) credit_ = shared_->take_demand(subscriber_);
    return credit_ > 0 ? Ack::more : Ack::pause;
  }
  [[nodiscard]] const std::exception_ptr& breach() const { return shared_->breach(); }

  void send(T&& element) {
    if (shared_->stopped()) return;
    --credit_;
    try {
      subscriber_->on_next(std::move(element));
    } catch (...) {
      shared_->subscriber_threw(std::current_exception());
    }
  }

  /// The first of these three counts.
  void complete(const Context& context) {
    const Run& run = *context.chain().run;
    shared_->end(run.cut_short() ? no_result(run) : nullptr);
  }
  void fail(const std::exception_ptr& error) { shared_->end(error); }
  void abort(const std::exception_ptr& cause) {
    if (shared_) shared_->end(cause ? cause : std::make_exception_ptr(Aborted{}));
  }

 private:
  class Shared final : public StreamSubscription {
   public:
    std::int64_t take_demand(Subscriber*& subscriber) {
      const std::lock_guard lock{mutex_};
      subscriber = subscriber_.get();
      return subscriber_ ? std::exchange(demand_, 0) : 0;
    }

    // Only after `on_subscribe` has returned, so that no other signal overlaps it.
    void attach(std::shared_ptr<Subscriber> subscriber) {
      std::unique_lock lock{mutex_};
      subscriber_ = std::move(subscriber);
      waker_.wake();
      if (ended_) signal_ending(lock);
    }

    void end(const std::exception_ptr& error) {
      std::unique_lock lock{mutex_};
      if (record_ending(error) && subscriber_) signal_ending(lock);
    }

   private:
    void signal_ending(std::unique_lock<std::mutex>& lock) {
      const auto subscriber = std::move(subscriber_);
      const std::exception_ptr error = stopped() ? breach() : error_;
      const bool silent = std::exchange(cancelled_, true);
      if (unread_ && !silent) unread_->mark_read();
      lock.unlock();
      if (silent) return;
      try {
        error ? subscriber->on_error(error) : subscriber->on_complete();
      } catch (...) {
        subscriber_threw(std::current_exception());
      }
    }

    std::shared_ptr<Subscriber> subscriber_;
  };

  class OneShot final : public reactive::Publisher<T> {
   public:
    explicit OneShot(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}
    ~OneShot() override {
      if (!taken_) shared_->cancel();
    }

    void subscribe(std::shared_ptr<Subscriber> subscriber) override {
      require(subscriber != nullptr, "subscribe needs a subscriber, and was given null (rule 1.9)");
      const auto subscription = taken_.exchange(true) ? refusal() : shared_;
      try {
        subscriber->on_subscribe(subscription);
      } catch (...) {
        subscription->subscriber_threw(std::current_exception());
      }
      subscription->attach(std::move(subscriber));
    }

   private:
    static std::shared_ptr<Shared> refusal() {
      auto refused = std::make_shared<Shared>();
      refused->end(std::make_exception_ptr(
          Error{"this publisher serves one subscriber (run the stream again for another)"}));
      return refused;
    }

    std::shared_ptr<Shared> shared_;
    std::atomic<bool> taken_{false};
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  Subscriber* subscriber_ = nullptr;  // `shared_` keeps it until the ending
  std::int64_t credit_ = 0;
};

}  // namespace penstock::detail
