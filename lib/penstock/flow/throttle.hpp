#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/emit.hpp>
#include <penstock/flow/detail/weight.hpp>

#include <cstddef>
#include <optional>

namespace penstock {

/// Elements came faster than an enforcing `flow::throttle` allows.
struct RateExceeded : Error {
  using Error::Error;
};

namespace flow {

struct ThrottleOptions {
  /// How much may pass at once after a pause, and at the start. If not given, 100 ms' worth and at
  /// least 1. With 0 even the first element waits.
  std::optional<Count> burst{};
  /// Whether to fail with `RateExceeded` rather than wait.
  bool enforcing = false;
};

}  // namespace flow

namespace detail {

class TokenBucket {
 public:
  TokenBucket(std::size_t tokens, Duration per, std::optional<Count> burst);

  void start(TimePoint now) {
    if (!std::exchange(has_started_, true)) filled_at_ = now;
  }
  void persist(Archive& archive) {
    archive(has_started_, level_);
    archive.time(filled_at_);
  }
  /// Takes `cost` tokens if they are there. If not, returns when they will be.
  std::optional<TimePoint> take(std::size_t cost, TimePoint now);
  /// Takes the tokens that `take` has promised.
  void take_due(std::size_t cost, TimePoint now);

 private:
  void fill(TimePoint now, double most);

  // A token is `token_` units and each nanosecond brings `inflow_`, so no rate needs a fraction.
  double token_;
  double inflow_;
  double capacity_;
  double level_;
  TimePoint filled_at_{};
  bool has_started_ = false;
};

template <class In, class Cost>
struct Throttle : Stage<In, In> {
  Cost cost_function;
  TokenBucket bucket;
  bool enforcing;
  std::optional<In> waiting{};
  std::size_t cost = 0;
  TimePoint due{};

  void start(Context& context) { bucket.start(context.now()); }
  [[nodiscard]] bool holding() const { return waiting.has_value(); }

  Ack push(In&& element, auto& next) {
    cost = weigh_element(cost_function, element);
    const std::optional<TimePoint> wait = bucket.take(cost, next.context().now());
    if (!wait) return next.push(std::move(element));
    if (enforcing) {
      return next.fail(to_exception_ptr(RateExceeded{"elements came too fast for " + next.context().name()}));
    }
    waiting.emplace(std::move(element));
    due = *wait;
    return ready(next);
  }

  Ack ready(auto& next) {
    if (!waiting) return next.ready();
    if (!next.wants() || !next.context().reached(due)) return Ack::pause;
    bucket.take_due(cost, next.context().now());
    return emit_held(waiting, next);
  }

  [[nodiscard]] std::size_t backlog() const { return waiting ? 1 : 0; }
  void persist(Archive& archive) {
    bucket.persist(archive);
    archive.elements(waiting);
    archive(cost);
    archive.time(due);
  }
};

template <class In, bool Aloud, class Cost>
auto needs(Generic<Throttle, Cost>* /*stage*/) {
  PENSTOCK_NEED_WEIGHT("flow::throttle", "the cost function", Cost, In)
  return Met{};
}

}  // namespace detail

namespace flow {

/// As `throttle`, where an element counts as `cost(element)`, such as its size. One that costs more
/// than the burst waits for the rest.
///
///     source::iota(1, 100) | flow::throttle(10, 1s, std::identity{}) | flow::take_within(1s)   // 1 2 3 4
///
/// Emits          each element, when the rate allows it
/// Backpressures  while an element waits, and when downstream does
/// Completes      when upstream has, and the last element is out
/// Cancels        when downstream does
/// Holds          one element
/// Pekko          throttle
template <std::move_constructible F>
  requires(!std::same_as<F, ThrottleOptions>)
auto throttle(Count amount, Duration per, F cost, ThrottleOptions options = {},
              Where where = Where::current()) {
  return make<detail::Throttle, F>({"flow::throttle", where}, std::move(cost),
                                   detail::TokenBucket{amount.value, per, options.burst}, options.enforcing);
}

/// Lets `count` elements pass in each `per`, evenly spaced. No stretch of time sees more than the
/// rate and `options.burst` allow together.
///
///     source::iota(1, 100) | flow::throttle(2, 1s) | flow::take_within(1200ms)   // 1 2 3
///
/// Emits          each element, when the rate allows it
/// Backpressures  while an element waits, and when downstream does
/// Completes      when upstream has, and the last element is out
/// Cancels        when downstream does
/// Holds          one element
/// Pekko          throttle
inline auto throttle(Count count, Duration per, ThrottleOptions options = {},
                     Where where = Where::current()) {
  return throttle(count, per, detail::UnitWeight{}, options, where);
}

}  // namespace flow
}  // namespace penstock
