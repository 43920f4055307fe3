#pragma once

#include <penstock/core/blueprint/needs.hpp>
#include <penstock/core/context.hpp>
#include <penstock/core/future.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace penstock {

namespace detail {

template <class F>
concept AnyFuture = std::same_as<F, Future<typename F::Value>>;

template <class F, class... Args>
concept ReturnsFuture = std::invocable<F&, Args...> && AnyFuture<ResultOf<F, Args...>>;

}  // namespace detail

/// A future that has its value already.
template <Element T>
Future<T> ready_future(T value) {
  // With no promise, which saves half of the atomic operations.
  auto outcome = std::allocate_shared<detail::OutcomeOf<T>>(detail::Recycling<char>{});
  outcome->value.emplace(std::move(value));
  outcome->publish();
  return Future<T>{std::move(outcome)};
}

/// A future that has failed already.
template <class T, Throwable E>
Future<T> failed_future(E error) {
  const Promise<T> promise;
  promise.fail(detail::to_exception_ptr(std::move(error)));
  return promise.future();
}

namespace detail {

/// Empty if it is ready by now. Unlike `Future::on_ready` it keeps no copy of the future, which
/// would have the stage copy the value rather than move it.
Subscription wake_when_ready(std::shared_ptr<Outcome> outcome, const Context& context);

/// The element that a `Future<T>` becomes.
template <class T>
using ValueOrDone = std::conditional_t<std::is_void_v<T>, Done, T>;

/// The value of a future that is ready. Throws its failure.
template <class T>
ValueOrDone<T> element_from(Future<T> future) {
  if constexpr (std::is_void_v<T>) {
    future.get();
    return {};
  } else {
    return std::move(future).get();
  }
}

/// The future that `f` returns, or one that has failed with what it throws.
template <class F, class... Args>
ResultOf<F, Args...> future_of(F& f, Args&&... args) {
  try {
    return std::invoke(f, std::forward<Args>(args)...);
  } catch (...) {
    return failed_future<typename ResultOf<F, Args...>::Value>(std::current_exception());
  }
}

/// A stage's place for a future that it waits for without blocking. It leaves nothing on the future when it
/// goes.
template <class T>
class Awaited {
 public:
  Awaited() = default;
  explicit Awaited(Future<T> future) : future_(std::move(future)) {}
  Awaited(const Awaited& other) : future_(other.future_) {}
  Awaited(Awaited&&) noexcept = default;
  Awaited& operator=(const Awaited& other) { return *this = Awaited(other); }
  Awaited& operator=(Awaited&&) noexcept = default;

  [[nodiscard]] bool empty() const { return !future_; }
  /// Legal unless it is empty.
  [[nodiscard]] const Future<T>& future() const { return *future_; }

  /// The future if it is ready. If not, null, and the stage's `ready` is called again when it is.
  const Future<T>* poll(const Context& context) {
    if (!future_) return nullptr;
    if (!future_->ready() && watch_.empty()) watch_ = detail::wake_when_ready(future_->outcome(), context);
    return future_->ready() ? &*future_ : nullptr;
  }

  /// Gives the future up, and leaves the place empty.
  Future<T> take() { return *std::exchange(*this, {}).future_; }

 private:
  std::optional<Future<T>> future_;
  detail::Subscription watch_;
};

}  // namespace detail

}  // namespace penstock

#define PENSTOCK_NEED_FUTURE(op, name, with, ...)     \
  PENSTOCK_NEED_FUNCTION(op, name, with, __VA_ARGS__) \
  PENSTOCK_NEED(op ": " name " must return a Future", \
                ::penstock::detail::AnyFuture<::penstock::detail::ResultOf<__VA_ARGS__>>)
