#pragma once

#include <penstock/core/generator.hpp>
#include <penstock/core/operator.hpp>

namespace penstock::detail {

template <class F, class Out = typename ResultOf<F>::Output>
struct CoroutineSource : Stage<void, Out> {
  F f;  // the frame refers to its captures, so it is destroyed last
  Resumer<Out> resumer{};

  Ack ready(auto& next) {
    return resumer.run(next, [this] { return std::invoke(f); }) ? next.fail(resumer.error()) : Ack::pause;
  }
};

}  // namespace penstock::detail

namespace penstock::source {

/// Emits what the coroutine `f()` yields. Each run calls a copy of `f`, which outlives the coroutine, so
/// a lambda may capture by value. It is resumed only on demand, and only in the stage's actor.
/// A throw ends it, and fails the stream whatever supervision says.
///
///     source::coroutine([]() -> Generator<int> {
///       co_yield 1;
///       co_await 1h;
///       co_yield 2;
///     })   // 1 2
///
/// Emits          at each `co_yield`
/// Completes      when the coroutine returns, and fails when an exception leaves it
/// Holds          the coroutine's frame, which a cancel destroys
template <std::move_constructible F>
auto coroutine(F f, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED_FUNCTION("source::coroutine", "the function", "no arguments", F)
  PENSTOCK_NEED("source::coroutine: the function must return a Generator", detail::Generates<F>)
  return make<detail::CoroutineSource<F>>({"source::coroutine", where}, std::move(f));
}

}  // namespace penstock::source
