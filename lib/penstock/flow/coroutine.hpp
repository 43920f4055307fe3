#pragma once

#include <penstock/core/generator.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/stages/optional.hpp>
#include <penstock/core/stages/supervision.hpp>

#include <exception>
#include <optional>
#include <utility>

namespace penstock {

namespace detail {

/// What has come from upstream, and a coroutine has not yet read.
template <class In>
struct CoroutineInput {
  std::optional<In> element{};
  std::exception_ptr error{};
  bool ended = false;
  bool wanted = false;
  bool error_read = false;
};

template <class In>
class AwaitedInput final : public Suspension {
 public:
  explicit AwaitedInput(CoroutineInput<In>& input) : input_(&input) {}

  bool has_come(Context& /*context*/) override {
    input_->wanted = !input_->element && !input_->ended;
    return !input_->wanted;
  }

  std::optional<In> await_resume() {
    if (input_->element) [[likely]] {
      const ResetOnExit<In> afterwards{input_->element};
      return std::optional<In>{std::in_place, std::move(*input_->element)};
    }
    if (input_->error) {
      input_->error_read = true;
      std::rethrow_exception(input_->error);
    }
    return std::nullopt;
  }

 private:
  CoroutineInput<In>* input_;
};

}  // namespace detail

/// The input of a `flow::coroutine`.
template <Element In>
class Upstream {
 public:
  explicit Upstream(detail::CoroutineInput<In>& input) : input_(&input) {}

  /// `co_await` it for a `std::optional` of the next element, which is empty once upstream has
  /// completed. Upstream's failure is thrown.
  [[nodiscard]] detail::AwaitedInput<In> next() const { return detail::AwaitedInput<In>{*input_}; }

 private:
  detail::CoroutineInput<In>* input_;
};

namespace detail {

template <class In, class F>
struct CoroutineFlow : Stage<In, typename ResultOf<F, Upstream<In>&>::Output> {
  static constexpr const char* stops_marks =
      "a coroutine does not tell which elements it still holds (write a stage, or call forgettable() on this "
      "part)";

  F f;
  CoroutineInput<In> input{};
  std::optional<Upstream<In>> upstream{};
  Resumer<typename ResultOf<F, Upstream<In>&>::Output> resumer{};  // last: its frame refers to the others

  void start(Context& context) { refuse_supervision(context, "a throw ends a coroutine"); }
  static bool holding() { return true; }

  Ack ready(auto& next) {
    if (resumer.run(next, [this] { return std::invoke(f, upstream.emplace(input)); })) {
      if (resumer.error()) return next.fail(resumer.error());
      return input.error_read ? next.complete() : Ack::stop;
    }
    return input.wanted && next.wants() ? Ack::more : Ack::pause;
  }

  Ack push(In&& element, auto& next) {
    input.element.emplace(std::move(element));
    input.wanted = false;
    return ready(next);
  }
  void complete(auto& next) {
    const Context& context = next.context();
    fail(context.cut_short() ? no_result(*context.chain().run) : nullptr, next);
  }
  void fail(const std::exception_ptr& error, auto& /*next*/) {
    input.error = error;
    input.ended = true;
  }
};

template <class In, bool Aloud, class F>
auto needs(Generic<CoroutineFlow, F>* /*stage*/) {
  PENSTOCK_NEED_FUNCTION("flow::coroutine", "the function", "(Upstream<element>&)", F, Upstream<In>&)
  PENSTOCK_NEED("flow::coroutine: the function must return a Generator", Generates<F, Upstream<In>&>)
  return Met{};
}

}  // namespace detail

namespace flow {

/// A stage written as the coroutine `f(Upstream<In>&)`, which runs as that of `source::coroutine` does.
/// Upstream's failure is thrown by `co_await in.next()`, and is passed on unless it is caught there.
/// It cannot be supervised.
///
///     source::iota(1, 6) | flow::coroutine([](Upstream<int>& in) -> Generator<int> {
///       while (const auto first = co_await in.next()) {
///         const auto second = co_await in.next();
///         co_yield *first + second.value_or(0);
///       }
///     })   // 3 7 5
///
/// Emits          at each `co_yield`
/// Backpressures  unless it awaits an element and downstream has demand
/// Completes      when the coroutine returns, and fails when an exception leaves it
/// Cancels        when downstream does, or the coroutine ends first
/// Holds          the coroutine's frame, which a cancel destroys
template <std::move_constructible F>
auto coroutine(F f, Where where = Where::current()) {
  return make<detail::CoroutineFlow, F>({"flow::coroutine", where}, std::move(f));
}

}  // namespace flow
}  // namespace penstock
