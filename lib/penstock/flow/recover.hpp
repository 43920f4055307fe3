#pragma once

#include <penstock/core/inner.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/stages/constant.hpp>
#include <penstock/flow/do_on_error.hpp>

#include <cstddef>
#include <exception>
#include <optional>

#define PENSTOCK_NEED_HANDLER(op, E, F)                                                                  \
  PENSTOCK_NEED(op                                                                                       \
                ": the function must take a const std::exception& or a std::exception_ptr, or else the " \
                "exception that is named",                                                               \
                HandlesFailure<F, E>)

namespace penstock::detail {

/// `F` takes a failure of type `E`, or any failure if that is `void`.
template <class F, class E>
concept HandlesFailure = (std::is_void_v<E> && ErrorHandler<F>) || std::invocable<F&, const E&>;

/// A user's function, and the type of failure that it is for.
template <class E, class F>
struct FailureCase {
  F f;

  static bool covers([[maybe_unused]] const std::exception_ptr& error) {
    if constexpr (std::is_void_v<E>) {
      return true;
    } else {
      return holds<E>(error);
    }
  }

  auto operator()(const std::exception_ptr& error) {
    if constexpr (std::is_void_v<E>) {
      return call_with_error(f, error);
    } else {
      try {
        std::rethrow_exception(error);
      } catch (const E& e) {
        return f(e);
      }
    }
  }
};

template <class Case>
using AnswerToFailure = ResultOf<Case, const std::exception_ptr&>;

template <template <class...> class S, class E, class F, class... More>
auto on_failure(const Label& label, F f, More... more) {
  return flow::make<S, FailureCase<E, F>>(label, FailureCase<E, F>{std::move(f)}, more...);
}

template <class In, class Case>
struct RecoverValue : Stage<In, In> {
  static constexpr bool stateless = true;

  Case substitute;

  Ack push(In&& element, auto& next) { return next.push(std::move(element)); }
  void fail(const std::exception_ptr& error, auto& next) {
    if (!Case::covers(error)) return;
    next.push(substitute(error));
    next.recover();
  }
};

template <class In, bool Aloud, class E, class F>
auto needs(Generic<RecoverValue, FailureCase<E, F>>* /*stage*/) {
  PENSTOCK_NEED_HANDLER("flow::recover", E, F)
  PENSTOCK_NEED_AS_ELEMENT("flow::recover", "the function's result", AnswerToFailure<FailureCase<E, F>>, In)
  return Met{};
}

template <class In, class Case>
struct CompleteOnError : Stage<In, In> {
  static constexpr bool stateless = true;

  Case is_harmless;

  Ack push(In&& element, auto& next) { return next.push(std::move(element)); }
  void fail(const std::exception_ptr& error, auto& next) {
    if (Case::covers(error) && is_harmless(error)) next.recover();
  }
};

template <class In, bool Aloud, class E, class F>
auto needs(Generic<CompleteOnError, FailureCase<E, F>>* /*stage*/) {
  PENSTOCK_NEED_HANDLER("flow::on_error_complete", E, F)
  PENSTOCK_NEED("flow::on_error_complete: the function must return bool",
                std::convertible_to<AnswerToFailure<FailureCase<E, F>>, bool>)
  return Met{};
}

template <class In, class Case>
struct MapError : Stage<In, In> {
  static constexpr bool stateless = true;

  Case replace;

  Ack push(In&& element, auto& next) { return next.push(std::move(element)); }
  void fail(const std::exception_ptr& error, auto& next) {
    if (Case::covers(error)) next.fail(to_exception_ptr(replace(error)));
  }
};

template <class In, bool Aloud, class E, class F>
auto needs(Generic<MapError, FailureCase<E, F>>* /*stage*/) {
  PENSTOCK_NEED_HANDLER("flow::map_error", E, F)
  PENSTOCK_NEED("flow::map_error: the function must return an exception or a std::exception_ptr",
                Throwable<AnswerToFailure<FailureCase<E, F>>>)
  return Met{};
}

template <class In, class Case>
struct RecoverWith : Stage<In, In> {
  static constexpr bool stateless = true;
  static constexpr bool keeps_elements = false;
  static constexpr bool opens_sources = true;

  Case fallback;
  std::optional<std::size_t> attempts_left{};
  std::exception_ptr failure{};  // that the next fallback is for
  Inner<AnswerToFailure<Case>> inner{};
  std::weak_ptr<Remains> upstream{};

  void materialize(Materializer& materializer) { upstream = materializer.remains_of_upstream(); }

  Ack push(In&& element, auto& next) { return next.push(std::move(element)); }
  void fail(const std::exception_ptr& error, auto& /*next*/) { take_on(error); }
  [[nodiscard]] bool holding() const { return failure || inner.is_open(); }

  Ack ready(auto& next) {
    if (!holding()) return next.ready();
    Context& context = next.context();
    do {
      if (failure) {
        if (context.shutting_down(AtShutdown::complete)) return next.fail(failure);
        if (!next.wants() || !has_gone(upstream, context) || !inner.released(context)) break;
        inner.open(context, fallback(std::exchange(failure, nullptr)), AtShutdown::cut_short);
      }
      inner.forward(next);
      if (!inner.done()) break;
      if (!inner.failure() || !take_on(inner.failure())) return next.fail(inner.failure());
      inner.reset();
    } while (context.keep_going());
    return Ack::pause;
  }

  bool take_on(const std::exception_ptr& error) {
    if (attempts_left == 0U || !Case::covers(error)) return false;
    if (attempts_left) --*attempts_left;
    failure = error;
    return true;
  }

  static std::size_t backlog() { return 0; }
};

template <class In, bool Aloud, class E, class F>
auto needs(Generic<RecoverWith, FailureCase<E, F>>* /*stage*/) {
  PENSTOCK_NEED_HANDLER("flow::recover_with", E, F)
  PENSTOCK_NEED("flow::recover_with: the function must return a source; for one value use flow::recover",
                AnySource<AnswerToFailure<FailureCase<E, F>>>)
  PENSTOCK_NEED(
      "flow::recover_with: the source cannot have a materialized value, as it may never run; call "
      "drop_value()",
      PlainSource<AnswerToFailure<FailureCase<E, F>>>)
  PENSTOCK_NEED_AS_ELEMENT("flow::recover_with", "what the source emits",
                           ElementOf<AnswerToFailure<FailureCase<E, F>>>, In)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// When upstream fails, emits `f(error)` and completes. `f` takes a `const std::exception&` or a
/// `std::exception_ptr`. In `recover<E>(f)` it takes a `const E&`, and other failures pass.
///
///     source::iota(1, 9) | flow::limit(2) | flow::recover<LimitReached>([](const auto&) { return -1; })
///     // 1 2 -1
///
/// Emits          when upstream does, and once when it fails
/// Backpressures  when downstream does
/// Completes      when upstream does, or with that last element
/// Cancels        when downstream does
/// Holds          that element, until it is wanted
/// Pekko          recover
/// Rx             onErrorReturn
template <class E = void, std::move_constructible F>
auto recover(F f, Where where = Where::current()) {
  return detail::on_failure<detail::RecoverValue, E>({"flow::recover", where}, std::move(f));
}

/// When upstream fails, goes on with the source `f(error)`, and again each time that one fails.
/// `E` and `f` are as for `recover`. Once the runtime is shutting down, failures pass.
///
///     source::iota(1, 9) | flow::limit(2) |
///         flow::recover_with([](const std::exception&) { return source::iota(7, 9); })   // 1 2 7 8
///
/// Emits          the elements of upstream, then of each fallback, which starts when there is demand
/// Backpressures  when downstream does
/// Completes      when upstream or a fallback does
/// Cancels        when downstream does
/// Holds          one run of a fallback
/// Pekko          recoverWith
/// Rx             onErrorResumeNext
template <class E = void, std::move_constructible F>
auto recover_with(F f, Where where = Where::current()) {
  return detail::on_failure<detail::RecoverWith, E>({"flow::recover_with", where}, std::move(f));
}

/// As `recover_with`, but it turns to a fallback at most `attempts` times. For no bound, which Pekko
/// spells as a negative number, use `recover_with`.
///
///     source::failed<int>(Error{"down"}) | flow::recover_with_retries(2, [](const std::exception&) {
///       return source::iota(1, 9) | flow::limit(1);
///     })   // 1 1 fails: the stream went over its limit of 1
///
/// Emits          the elements of upstream, then of each fallback, which starts when there is demand
/// Backpressures  when downstream does
/// Completes      when upstream or a fallback does; fails as the last attempt does
/// Cancels        when downstream does
/// Holds          one run of a fallback
/// Pekko          recoverWithRetries
template <class E = void, std::move_constructible F>
auto recover_with_retries(Count attempts, F f, Where where = Where::current()) {
  return detail::on_failure<detail::RecoverWith, E>({"flow::recover_with_retries", where}, std::move(f),
                                                    attempts.value);
}

/// Completes when upstream fails: with anything, with an `E` if that is named, or with an error for
/// which `is_harmless(error)` is true.
///
///     source::iota(1, 9) | flow::limit(2) | flow::on_error_complete<LimitReached>()   // 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream completes, or fails in that way
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          onErrorComplete
/// Rx             onErrorComplete
template <class E = void, std::move_constructible P = detail::Constantly<true>>
auto on_error_complete(P is_harmless = {}, Where where = Where::current()) {
  return detail::on_failure<detail::CompleteOnError, E>({"flow::on_error_complete", where},
                                                        std::move(is_harmless));
}

/// When upstream fails, fails with `f(error)` instead: an exception or a `std::exception_ptr`.
/// `E` and `f` are as for `recover`.
///
///     source::iota(1, 9) | flow::limit(2) |
///         flow::map_error([](const std::exception&) { return Error{"too long"}; })   // 1 2 fails: too long
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          mapError
template <class E = void, std::move_constructible F>
auto map_error(F f, Where where = Where::current()) {
  return detail::on_failure<detail::MapError, E>({"flow::map_error", where}, std::move(f));
}

}  // namespace penstock::flow
