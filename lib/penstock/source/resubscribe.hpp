#pragma once

#include <penstock/core/inner.hpp>
#include <penstock/core/operator.hpp>

#include <cstddef>
#include <optional>

namespace penstock {

namespace detail {

/// The defaults of a `Policy` for `Resubscribe`.
struct RerunPolicy {
  static bool runs_at_all() { return true; }
  static void run_begins(const Context& /*context*/) {}
  /// The last word before a run: `stop` ends the stream with `failure`, which it may replace.
  static Ack permit(Context& /*context*/, std::exception_ptr& /*failure*/) { return Ack::more; }
};

/// Runs a source again and again. After each run, `Policy::after` is given its failure or null, and
/// says how long to wait before the next, or that there is none.
template <class Src, class Policy>
struct Resubscribe : Stage<void, ElementOf<Src>> {
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;
  static constexpr bool opens_sources = true;

  Src source;
  Policy policy;
  Inner<Src> inner{};
  std::optional<TimePoint> due{};
  std::exception_ptr failure{};

  // The first run is built with the stream, so that its place in a guard's queue is in order.
  void materialize(Materializer& materializer) {
    if (policy.runs_at_all()) inner.prepare(materializer, source);
  }
  void start(Context& context) {
    policy.run_begins(context);
    if (policy.runs_at_all()) inner.start(context, policy.at_shutdown());
  }

  Ack ready(auto& next) {
    Context& context = next.context();
    if (!policy.runs_at_all()) return Ack::stop;
    do {
      if (inner.is_open()) {
        inner.forward(next);
        if (!inner.done()) return Ack::pause;
        failure = inner.failure();
        inner.reset();
        const std::optional<Duration> wait = policy.after(context, failure);
        if (!wait) return next.fail(failure);
        due = *wait > Duration::zero() ? std::optional{later(context.now(), *wait)} : std::nullopt;
      }
      if (context.shutting_down(policy.at_shutdown())) return next.fail(failure);
      if ((due && !context.reached(*due)) || !next.wants() || !inner.released(context)) return Ack::pause;
      if (const Ack verdict = policy.permit(context, failure); verdict != Ack::more) {
        return verdict == Ack::stop ? next.fail(failure) : Ack::pause;
      }
      policy.run_begins(context);
      inner.open(context, source, policy.at_shutdown());
    } while (context.keep_going());
    return Ack::pause;
  }
};

template <class Src, class Policy>
auto resubscribe(const Label& label, [[maybe_unused]] Src source, Policy policy) {
  if constexpr (!PlainSource<Src>) {
    static_assert(
        PlainSource<Src>,
        "a source that is run again cannot have a materialized value (which run's?); call drop_value()");
    return Rejected{};
  } else {
    return source::make<Resubscribe<Src, Policy>>(label, std::move(source), std::move(policy));
  }
}

struct RepeatPolicy : RerunPolicy {
  std::optional<std::size_t> times;
  std::size_t done = 0;

  [[nodiscard]] bool runs_at_all() const { return times != 0U; }
  [[nodiscard]] AtShutdown at_shutdown() const {
    return times ? AtShutdown::cut_short : AtShutdown::complete;
  }
  std::optional<Duration> after(const Context& /*context*/, const std::exception_ptr& failure) {
    return failure || ++done == times ? std::nullopt : std::optional{Duration::zero()};
  }
};

struct RetryPolicy : RerunPolicy {
  std::size_t attempts_left;
  Duration backoff;

  static AtShutdown at_shutdown() { return AtShutdown::cut_short; }
  std::optional<Duration> after(const Context& /*context*/, const std::exception_ptr& failure) {
    return !failure || --attempts_left == 0 ? std::nullopt : std::optional{backoff};
  }
};

}  // namespace detail

/// Runs `source` `times` times over, or without end if that is not given.
///
///     repeat(source::iota(1, 3), 2)   // 1 2 1 2
///
/// Emits          the elements of each run; the next run starts when there is demand
/// Completes      with the last run, and fails with the first that fails
/// Holds          one run of the source
/// Rx             repeat(n)
template <AnySource Src>
auto repeat(Src source, std::optional<Count> times = {}, Where where = Where::current()) {
  const auto limit = times ? std::optional{times->value} : std::nullopt;
  return detail::resubscribe({"repeat", where}, std::move(source), detail::RepeatPolicy{{}, limit});
}

struct RetryOptions {
  Count attempts = 3;  ///< in all, the first included
  Duration backoff{};  ///< between a failure and the next attempt
};

/// Runs `source` again when it fails. What a failed attempt emitted has been emitted.
///
///     retry(source::iota(1, 3), {.attempts = 5, .backoff = 10ms})   // 1 2
///
/// Emits          the elements of each attempt
/// Completes      with the first attempt that does; fails with the last attempt's error
/// Holds          one run of the source
/// Rx             retry(n)
template <AnySource Src>
auto retry(Src source, RetryOptions options = {}, Where where = Where::current()) {
  require(options.attempts.value > 0, "retry needs at least one attempt");
  require(options.backoff >= Duration::zero(), "retry needs a backoff that is not negative");
  return detail::resubscribe({"retry", where}, std::move(source),
                             detail::RetryPolicy{{}, options.attempts.value, options.backoff});
}

}  // namespace penstock
