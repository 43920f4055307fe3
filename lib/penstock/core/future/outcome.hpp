#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/future/callback.hpp>
#include <penstock/core/future/producer.hpp>

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// Logs a failure when the last future that has it goes, unless one of them was read.
class UnreadFailure {
 public:
  explicit UnreadFailure(std::string message) : message_(std::move(message)) {}
  UnreadFailure(const UnreadFailure&) = delete;
  UnreadFailure& operator=(const UnreadFailure&) = delete;
  ~UnreadFailure();

  void mark_read() { read_.store(true, std::memory_order_relaxed); }

 private:
  std::string message_;
  std::atomic<bool> read_{false};
};

/// What a promise and its futures share, but for the value.
class Outcome {
 public:
  Outcome() = default;
  Outcome(const Outcome&) = delete;
  Outcome& operator=(const Outcome&) = delete;
  ~Outcome() {
    while (!callbacks_.empty()) Callback::Discard{}(&callbacks_.pop());
  }

  /// True for the one caller that may now write the value or the error.
  bool claim() { return !claimed_.exchange(true, std::memory_order_acq_rel); }
  /// Makes the futures ready, wakes those who wait and runs the callbacks.
  void publish() noexcept;

  [[nodiscard]] bool ready() const { return (state_.load(std::memory_order_acquire) & is_ready) != 0; }
  void wait();
  bool wait_until(TimePoint deadline);
  /// Has `publish` call `callback`. Returns false, and does not, if that has already happened.
  bool subscribe(std::function<void()> callback);
  /// The same. If it returns false, the caller still has `callback`.
  bool subscribe(Callback::Owned& callback);

  /// The error, which then counts as read.
  const std::exception_ptr& read_error();
  /// Whether only one future is left to read the value, and no promise to make another.
  [[nodiscard]] bool sole_reader() const { return promises == 0 && readers == 1; }
  /// True for the one caller that may move the value out.
  bool take_value() { return !taken_.exchange(true, std::memory_order_acq_rel); }
  [[nodiscard]] bool value_taken() const { return taken_.load(std::memory_order_acquire); }

  std::exception_ptr error;
  std::shared_ptr<UnreadFailure> unread;
  std::weak_ptr<Producer> producer;
  std::shared_ptr<Outcome> held_back_before;  ///< by the same run, which so needs no memory to end
  std::atomic<int> promises{0};
  std::atomic<int> readers{0};

 private:
  friend class Subscription;

  static constexpr unsigned char is_ready = 1;
  static constexpr unsigned char is_slept_on = 2;
  static constexpr unsigned char has_callbacks = 4;

  std::atomic<unsigned char> state_{0};
  std::atomic<bool> claimed_{false};
  std::atomic<bool> taken_{false};
  BriefMutex callbacks_mutex_;
  IntrusiveList<Callback> callbacks_;  // owned
};

/// A callback that waits for an outcome, and is withdrawn when this goes.
class Subscription {
 public:
  Subscription() = default;
  /// Has `outcome` call `callback` when it is published. If it has been, the caller keeps `callback`.
  Subscription(std::shared_ptr<Outcome> outcome, Callback::Owned& callback);
  Subscription(Subscription&& other) noexcept = default;
  Subscription& operator=(Subscription&& other) noexcept {
    std::swap(outcome_, other.outcome_);
    std::swap(callback_, other.callback_);
    return *this;
  }
  ~Subscription() {
    if (outcome_) withdraw();
  }

  [[nodiscard]] bool empty() const { return outcome_ == nullptr; }

 private:
  void withdraw() noexcept;

  std::shared_ptr<Outcome> outcome_;
  Callback* callback_ = nullptr;
};

template <class T>
struct OutcomeOf : Outcome {
  std::optional<T> value;
};
template <>
struct OutcomeOf<void> : Outcome {};

/// A future's hold on its outcome. They are counted, so that the last can move the value out.
template <class T>
class OutcomeReader {
 public:
  explicit OutcomeReader(std::shared_ptr<OutcomeOf<T>> outcome) : outcome_(std::move(outcome)) {
    if (outcome_) outcome_->readers.fetch_add(1, std::memory_order_relaxed);
  }
  OutcomeReader(const OutcomeReader& other) : OutcomeReader(other.outcome_) {}
  OutcomeReader(OutcomeReader&&) noexcept = default;
  OutcomeReader& operator=(OutcomeReader other) noexcept {
    std::swap(outcome_, other.outcome_);
    return *this;
  }
  ~OutcomeReader() {
    if (outcome_) outcome_->readers.fetch_sub(1, std::memory_order_release);
  }

  OutcomeOf<T>* operator->() const { return outcome_.get(); }
  [[nodiscard]] std::shared_ptr<Outcome> shared() const { return outcome_; }

 private:
  std::shared_ptr<OutcomeOf<T>> outcome_;
};

}  // namespace penstock::detail
