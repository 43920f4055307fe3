#pragma once

#include <penstock/core/awaited.hpp>
#include <penstock/core/context.hpp>
#include <penstock/core/elements.hpp>
#include <penstock/core/future.hpp>

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace penstock {

namespace detail {

/// What a suspended coroutine waits for, other than demand. It lives in the coroutine's frame.
class Suspension {
 public:
  /// If not, the stage's `ready` is called again when it has.
  virtual bool has_come(Context& context) = 0;

  // Always suspending lets the stage end a slice, or be cancelled, at every `co_await`.
  static bool await_ready() noexcept { return false; }
  template <class Frame>
  void await_suspend(std::coroutine_handle<Frame> frame) noexcept {
    frame.promise().awaited = this;
  }

 protected:
  ~Suspension() = default;
};

class AwaitedDelay final : public Suspension {
 public:
  explicit AwaitedDelay(TimePoint due) : due_(due) {}
  bool has_come(Context& context) override { return context.reached(due_); }
  static void await_resume() noexcept {}

 private:
  TimePoint due_;
};

template <class T>
class AwaitedFuture final : public Suspension {
 public:
  explicit AwaitedFuture(Future<T> future) : future_(std::move(future)) {}

  bool has_come(Context& context) override { return future_.poll(context) != nullptr; }
  T await_resume() { return future_.take().get(); }

 private:
  Awaited<T> future_;
};

template <class Out>
class Resumer;

}  // namespace detail

/// The return type of a coroutine for `source::coroutine` or `flow::coroutine`. Inside it,
/// `co_yield` emits an element, `co_await 10ms` waits on the stream's clock, and `co_await future`
/// gives a `Future`'s value or throws its failure. Nothing else can be awaited, since it could
/// resume the coroutine on another thread.
template <Element Out>
class [[nodiscard]] Generator {
 public:
  using Output = Out;

  struct promise_type {
    Context* context = nullptr;
    detail::Suspension* awaited = nullptr;
    std::optional<Out> yielded{};
    std::exception_ptr error{};

    promise_type() = default;  // no aggregate, or it would be built from the coroutine's arguments
    Generator get_return_object() { return Generator{Handle::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() noexcept { error = std::current_exception(); }

    template <class U = Out>
      requires detail::PassesAs<std::decay_t<U>, Out>
    std::suspend_always yield_value(U&& element) {
      yielded.emplace(std::forward<U>(element));
      return {};
    }

    detail::AwaitedDelay await_transform(Duration delay) const {
      return detail::AwaitedDelay{detail::later(context->now(), delay)};
    }
    template <class T>
    detail::AwaitedFuture<T> await_transform(Future<T> future) const {
      return detail::AwaitedFuture<T>{std::move(future)};
    }
    template <std::derived_from<detail::Suspension> A>
    A await_transform(A awaitable) const {
      return awaitable;
    }
  };

  Generator(Generator&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}
  Generator& operator=(Generator&&) = delete;
  ~Generator() {
    if (frame_) frame_.destroy();
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  friend detail::Resumer<Out>;

  explicit Generator(Handle frame) : frame_(frame) {}

  Handle frame_;
};

namespace detail {

/// `F` is a coroutine function of these arguments.
template <class F, class... Args>
concept Generates = std::same_as<ResultOf<F, Args...>, Generator<typename ResultOf<F, Args...>::Output>>;

/// Runs a coroutine from a stage's hooks.
template <class Out>
class Resumer {
 public:
  /// Resumes it for as long as there is demand, time in the slice, and nothing that it waits for.
  /// `begin` makes the coroutine, on the first demand. Returns whether it has ended.
  bool run(auto& next, const auto& begin) {
    Context& context = next.context();
    while (next.wants()) {
      if (!coroutine_) coroutine_.emplace(begin()).frame_.promise().context = &context;
      auto& state = coroutine_->frame_.promise();
      if (state.awaited != nullptr && !state.awaited->has_come(context)) break;
      state.awaited = nullptr;
      coroutine_->frame_.resume();
      if (coroutine_->frame_.done()) return true;
      if (state.yielded) {
        next.push(std::move(*state.yielded));
        state.yielded.reset();
      }
      if (!context.keep_going()) break;
    }
    return false;
  }

  /// What left the coroutine once it has ended; null if it returned.
  [[nodiscard]] std::exception_ptr error() const { return coroutine_->frame_.promise().error; }

 private:
  std::optional<Generator<Out>> coroutine_;
};

}  // namespace detail
}  // namespace penstock
