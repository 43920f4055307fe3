#pragma once

// Lets a coroutine return a `Future`. It starts at once, on the caller's thread. After a `co_await`
// it goes on in the thread that made the awaited future ready, so it must not block. Its locals and
// parameters are gone before its future is ready.
//
// Cancelling its future cancels the one that it awaits. That `co_await`, and every later one, throws
// `Cancelled` once the awaited future has ended.

#include <penstock/core/awaited.hpp>
#include <penstock/core/future.hpp>

#include <coroutine>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// Passes a cancel on to whatever a coroutine awaits at the time.
class CoroutineControl final : public Producer {
 public:
  void cancel() override;
  void add_needs(Needs& needs) override;
  void await(const Outcome& outcome);
  void throw_if_cancelled();

 private:
  std::mutex mutex_;
  std::weak_ptr<Producer> awaited_;
  bool cancelled_ = false;
};

template <class T>
struct ControlledAwait {
  Future<T> future;
  CoroutineControl& control;

  [[nodiscard]] bool await_ready() const { return future.ready(); }
  [[nodiscard]] bool await_suspend(std::coroutine_handle<> waiting) const {
    const auto outcome = future.outcome();  // the frame may be gone before `subscribe` has returned
    control.await(*outcome);
    return outcome->subscribe([waiting] { waiting.resume(); });
  }
  T await_resume() {
    control.throw_if_cancelled();
    return std::move(future).get();
  }
};

template <class T>
struct Returning {
  std::optional<T> value;

  template <std::convertible_to<T> U = T>
  void return_value(U&& result) {
    value.emplace(std::forward<U>(result));
  }
};

template <>
struct Returning<void> {
  std::optional<Done> value;

  void return_void() { value.emplace(); }
};

/// The promise type of a coroutine that returns a `Future<T>`.
template <class T>
class FutureFrame : public Returning<T> {
 public:
  FutureFrame() { promise_.produced_by(control_); }

  Future<T> get_return_object() { return promise_.future(); }
  auto initial_suspend() noexcept { return Begin{}; }
  auto final_suspend() noexcept { return Settle{}; }
  void unhandled_exception() noexcept { error_ = std::current_exception(); }

  template <class U>
  ControlledAwait<U> await_transform(Future<U> future) {
    return {std::move(future).cancellable(), *control_};
  }
  template <class Awaitable>
    requires(!AnyFuture<std::remove_cvref_t<Awaitable>>)
  Awaitable&& await_transform(Awaitable&& other) {
    return std::forward<Awaitable>(other);
  }

 private:
  // So that a coroutine which calls itself takes no more stack however deep it goes.
  struct Begin : std::suspend_always {
    void await_suspend(std::coroutine_handle<> frame) const { begin(frame); }
  };
  [[gnu::noinline]] static void begin(std::coroutine_handle<> frame) { Trampoline::call(frame); }

  struct Settle : std::suspend_always {
    void await_suspend(std::coroutine_handle<FutureFrame> frame) const noexcept { settle(frame); }
  };

  // Not inlined, or Clang may keep these locals in the frame that it destroys.
  [[gnu::noinline]] static void settle(std::coroutine_handle<FutureFrame> frame) noexcept {
    FutureFrame ended = std::move(frame.promise());
    frame.destroy();
    if (!ended.error_ && !ended.value) {
      ended.error_ = failure<Error>("a coroutine ended without co_return");
    }
    if (ended.error_) {
      ended.promise_.fail(ended.error_);
    } else if constexpr (std::is_void_v<T>) {
      ended.promise_.set();
    } else {
      ended.promise_.set(std::move(*ended.value));
    }
  }

  std::shared_ptr<CoroutineControl> control_ = std::make_shared<CoroutineControl>();
  Promise<T> promise_;
  std::exception_ptr error_;
};

}  // namespace penstock::detail

template <class T, class... Args>
struct std::coroutine_traits<penstock::Future<T>, Args...> {
  using promise_type = penstock::detail::FutureFrame<T>;
};
