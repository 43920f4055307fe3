#pragma once

#include <penstock/core/backoff.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/stages/inner_flow.hpp>
#include <penstock/core/stages/optional.hpp>
#include <penstock/core/stages/supervision.hpp>

#include <cstddef>
#include <optional>

namespace penstock::detail {

template <class In, class Flw, class Decide>
struct RetryFlow : Stage<In, ElementOf<Flw, In>> {
  using Out = ElementOf<Flw, In>;

  Flw flow;
  Decide decide;
  Backoff backoff;
  std::size_t max_retries;
  InnerFlow<In, Flw> run{};
  std::optional<In> request{};     // until its result is out
  std::optional<TimePoint> due{};  // while it waits to be sent again
  std::size_t retries = 0;
  std::optional<std::exception_ptr> input_ending{};

  void start(Context& context) { run.open(context, flow); }
  [[nodiscard]] static bool holding() { return true; }  // it ends when the inner flow does
  void complete(auto& /*next*/) { input_ending.emplace(); }
  void fail(const std::exception_ptr& error, auto& /*next*/) { input_ending = error; }

  Ack push(In&& element, auto& next) {
    run.feed.push(element);
    request.emplace(std::move(element));
    retries = 0;
    return ready(next);
  }

  Ack ready(auto& next) {
    run.inner.poll(next.ready(), [&](Out&& result) { return judge(std::move(result), next); });
    if (run.inner.done())
      return next.fail(due && !run.inner.failure() ? broke("ended before a retry", next)
                                                   : run.inner.failure());
    if (due && next.context().reached(*due)) {
      due.reset();
      run.feed.push(*request);
    }
    if (!request && input_ending) run.feed.close(*input_ending);
    return request ? Ack::pause : next.ready();
  }

  Ack judge(Out&& result, auto& next) {
    if (!request || due) return next.fail(broke("emitted more than one result for an element", next));
    std::optional<In> again;
    try {
      const ResetOnExit<In> answered{request};
      if (retries < max_retries) again = std::invoke(decide, std::as_const(*request), std::as_const(result));
    } catch (...) {
      return fail_unless_supervised(next) == Directive::stop ? Ack::stop : Ack::more;
    }
    if (!again) return next.push(std::move(result));
    request = std::move(again);
    due = later(next.context().now(), backoff.wait(retries++));
    return Ack::more;
  }

  static std::exception_ptr broke(const char* how, auto& next) {
    return std::make_exception_ptr(Error{"the flow inside " + next.context().name() + ' ' + how});
  }

  [[nodiscard]] std::size_t backlog() const { return request ? 1 : 0; }
};

template <class In, bool Aloud, class Flw, class Decide>
auto needs(Generic<RetryFlow, Flw, Decide>* /*stage*/) {
  PENSTOCK_NEED_COPYABLE("flow::retry", In)
  PENSTOCK_NEED_ACCEPTED(typename Flw::Part, In)
  PENSTOCK_NEED_FUNCTION("flow::retry", "`decide`", "(element, result)", Decide, const In&,
                         const ElementOf<Flw, In>&)
  PENSTOCK_NEED("flow::retry: `decide` must return a std::optional of the element to try next",
                std::same_as<ResultOf<Decide, const In&, const ElementOf<Flw, In>&>, std::optional<In>>)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// The waits are as in `RestartOptions`, and start anew for each element.
struct RetryFlowOptions {
  /// The wait before the first retry, which doubles each time.
  Duration min_backoff = std::chrono::milliseconds{100};
  /// No wait is longer.
  Duration max_backoff = std::chrono::seconds{30};
  /// A wait is longer by a random share up to this, from 0 to 1.
  double jitter = 0.2;
  Count max_retries = 3;  ///< then the last result is emitted, whatever it is
};

/// Sends one element at a time through `inner`, which must emit exactly one result for each. If
/// `decide(element, result)` returns an element, that is sent instead after a wait, and the result
/// is dropped. A failure of `inner` is not retried.
///
///     source::iota(1, 4) | flow::retry(flow::map([](int x) { return 10 * x; }), [](int x, int result) {
///       return result < 25 ? std::optional{2 * x} : std::nullopt;
///     })   // 40 40 30
///
/// Emits          each result for which `decide` returns nothing, or that comes after the last retry
/// Backpressures  until an element's result is out
/// Completes      when upstream and then `inner` have
/// Cancels        when downstream does
/// Holds          one element, and one run of the flow
/// Pekko          RetryFlow.withBackoff
template <AnyFlow Flw, std::move_constructible Decide>
auto retry(Flw inner, Decide decide, RetryFlowOptions options = {}, Where where = Where::current()) {
  return make<detail::RetryFlow, Flw, Decide>(
      {"flow::retry", where}, std::move(inner), std::move(decide),
      detail::Backoff{options.min_backoff, options.max_backoff, options.jitter}, options.max_retries.value);
}

}  // namespace penstock::flow
