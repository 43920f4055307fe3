#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/elements.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/core/future/outcome.hpp>
#include <penstock/core/promise.hpp>

#include <coroutine>
#include <memory>
#include <type_traits>
#include <utility>

namespace penstock {

namespace detail {

template <class F, class T>
concept Continues = (std::is_void_v<T> && std::invocable<F&>) || std::invocable<F&, T>;

}  // namespace detail

/// A result to come. It always ends: with a value, the stream's own exception, `Cancelled` or
/// `Aborted`. Copies share the result, and dropping them all leaves the work running.
template <class T>
class Future {
 public:
  using Value = T;

  explicit Future(std::shared_ptr<detail::OutcomeOf<T>> outcome) : outcome_(std::move(outcome)) {}

  [[nodiscard]] bool ready() const { return outcome_->ready(); }

  /// Waits until it is ready. Throws inside a stage, where that could hang the scheduler.
  void wait() const { outcome_->wait(); }

  /// Waits for at most `limit`, and returns whether it is ready.
  [[nodiscard]] bool wait_for(Duration limit) const {
    return outcome_->wait_until(detail::later(std::chrono::steady_clock::now(), limit));
  }

  /// Waits, then returns a copy of the value or throws the failure. A value that cannot be copied
  /// is moved out, so it can be had once.
  T get() const& { return read(false); }
  T get() && { return read(true); }

  /// Waits, then returns the failure, or null after a success.
  [[nodiscard]] std::exception_ptr error() const {
    wait();
    return outcome_->read_error();
  }

  /// Stops the whole run, or withdraws the task, the pull or the offer. What had not ended ends as
  /// `Cancelled`.
  void cancel() const {
    if (const auto producer = outcome_->producer.lock()) producer->cancel();
  }

  /// Calls `callback(future)` once it is ready, however it ended: at once if it already is, else on
  /// the thread that makes it so. The callback must not block.
  template <std::invocable<Future> F>
  void on_ready(F callback) const {
    auto call = calling(std::move(callback));
    if (ready()) return detail::Trampoline::call(std::move(call));
    auto later = detail::Callback::of(std::move(call));
    if (!outcome_->subscribe(later)) later->call();
  }

  /// A future of `f(value)`, called as by `on_ready`. A failure skips `f` and is passed on.
  template <detail::Continues<T> F>
  auto then(F f) const {
    return followed_by([f = std::move(f)](Future& from) mutable {
      if constexpr (std::is_void_v<T>) {
        from.get();
        return f();
      } else {
        return f(std::move(from).get());
      }
    });
  }

  /// A future of the same value, or of `f(error)` if this one fails with an `E`. Other failures are
  /// passed on. `f` is called as by `on_ready`.
  template <class E = std::exception, std::invocable<const E&> F>
    requires std::convertible_to<std::invoke_result_t<F&, const E&>, T>
  Future recover(F f) const {
    return followed_by([f = std::move(f)](Future& from) mutable -> T {
      try {
        return std::move(from).get();
      } catch (const E& failure) {
        return f(failure);
      }
    });
  }

  // `co_await future` resumes as `on_ready` calls.
  [[nodiscard]] bool await_ready() const { return ready(); }
  [[nodiscard]] bool await_suspend(std::coroutine_handle<> waiting) const {
    return outcome_->subscribe([waiting] { waiting.resume(); });
  }
  T await_resume() const { return get(); }

  /// A future of the same result that `cancel` ends even if no work is behind this one, as with a `Promise`.
  [[nodiscard]] Future cancellable() && {
    if (ready() || !outcome_->producer.expired()) return std::move(*this);
    return followed_by([](Future& from) -> T { return std::move(from).get(); });
  }

  [[nodiscard]] std::shared_ptr<detail::Outcome> outcome() const { return outcome_.shared(); }

 private:
  template <class F>
  auto calling(F callback) const {
    return [self = *this, f = std::move(callback)]() mutable { f(std::move(self)); };
  }

  /// A future of what `step(future)` returns or throws once this one is ready.
  template <class Step>
  auto followed_by(Step step) const {
    const Promise<std::invoke_result_t<Step&, Future&>> promise;
    auto follow = [promise, step = std::move(step)](Future from) mutable {
      promise.set_from([&] { return step(from); });
    };
    if (ready() || !outcome_->producer.expired()) {
      promise.produced_by(outcome_->producer);
      on_ready(std::move(follow));
    } else {
      promise.follow(outcome(), detail::Callback::of(calling(std::move(follow))));
    }

    return promise.future();
  }

  T read([[maybe_unused]] bool last_use) const {
    if (const auto failure = error()) std::rethrow_exception(failure);
    if constexpr (!std::is_void_v<T>) {
      if constexpr (Copyable<T>) {
        if (!outcome_->value_taken() && !(last_use && outcome_->sole_reader())) return *outcome_->value;
      }
      if (!outcome_->take_value()) throw Error{"the value of this future has already been moved out"};
      return std::move(*outcome_->value);
    }
  }

  detail::OutcomeReader<T> outcome_;
};

}  // namespace penstock
