#pragma once

#include <penstock/core/elements.hpp>
#include <penstock/guard/detail/task_results.hpp>

#include <concepts>
#include <functional>
#include <stop_token>
#include <utility>

namespace penstock {

/// The last parameter of a task that gives many elements. It is valid while the task runs, and on
/// the task's thread.
template <Element T>
class Emitter {
 public:
  explicit Emitter(detail::TaskResults<T>& results) : results_(results) {}
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;

  /// Hands `element` to the stream, and waits if `TaskOptions::buffer` elements have not been taken.
  /// Throws `Cancelled` if the stream wants no more, `Aborted` if the guard is closing, and
  /// `BufferOverflow` after `TaskOptions::stall` without room. The task has then failed, even if it
  /// catches that.
  void emit(T element) { results_.emit(std::move(element)); }

  /// Set once the stream wants no more, or the guard is closing.
  [[nodiscard]] std::stop_token stop_token() const { return results_.stop_token(); }

 private:
  detail::TaskResults<T>& results_;
};

namespace detail {

template <class R, class T>
T emitted_by(std::function<void(R, Emitter<T>&)>);
template <class R, class In, class T>
T emitted_by(std::function<void(R, In, Emitter<T>&)>);

/// The `T` of a function whose last parameter is an `Emitter<T>&`.
template <class F>
using EmittedBy = decltype(detail::emitted_by(std::function{std::declval<F>()}));

template <class F, class... Args>
concept Emits = std::invocable<F&, Args..., Emitter<EmittedBy<F>>&>;

}  // namespace detail
}  // namespace penstock
