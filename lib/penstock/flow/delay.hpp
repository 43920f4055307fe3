#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/flow/detail/timers.hpp>

#include <cstddef>

namespace penstock::detail {

template <class In, class F>
struct Delay : Stage<In, In> {
  struct Waiting {
    Waiting(In&& arrived, TimePoint time) : element(std::move(arrived)), due(time) {}

    In element;
    TimePoint due;
  };

  F delay_of;
  std::size_t capacity;
  Fifo<Waiting> held{};
  TimePoint seen = TimePoint::min();  // the last reading of the clock

  [[nodiscard]] bool holding() const { return !held.empty(); }

  Ack ready(auto& next) {
    if (holding() && next.wants() && has_come(held.front().due, next.context())) {
      next.push(std::move(held.front().element));
      held.drop_front();
    }
    return room();
  }

  Ack push(In&& element, auto& next) {
    const Duration delay = std::invoke(delay_of, std::as_const(element));
    seen = next.context().now();
    held.emplace(std::move(element), later(seen, delay));
    return held.size() == 1 ? ready(next) : room();
  }

  // One reading serves all the elements that are due by then.
  bool has_come(TimePoint due, Context& context) {
    if (due > seen && context.reached(due)) seen = context.now();
    return due <= seen;
  }

  [[nodiscard]] Ack room() const { return held.size() < capacity ? Ack::more : Ack::pause; }

  [[nodiscard]] std::size_t backlog() const { return held.size(); }
  void persist(Archive& archive) {
    archive.calls<F, const In&>();
    const auto elements = [&](auto put) {
      for (std::size_t i = 0; i < held.size(); ++i) put(held[i].element);
    };
    const auto times = [&](auto put) {
      for (std::size_t i = 0; i < held.size(); ++i) put(archive.to_saved(held[i].due));
    };
    archive.elements<In>(elements, [&](In&& element) { held.emplace(std::move(element), TimePoint{}); });
    std::size_t restored = 0;
    archive.elements<TimePoint>(times, [&](TimePoint due) {
      if (restored < held.size()) held[restored++].due = archive.from_saved(due);
    });
  }
};

template <class In, bool Aloud, class F>
auto needs(Generic<Delay, F>* /*stage*/) {
  PENSTOCK_NEED_FUNCTION("flow::delay_with", "the function", "(element)", F, const In&)
  PENSTOCK_NEED("flow::delay_with: the function must return a duration in whole units, such as 5ms",
                std::convertible_to<ResultOf<F, const In&>, Duration>)
  return Met{};
}

struct FixedDelay {
  Duration delay;

  Duration operator()(const auto& /*element*/) const { return delay; }
};

template <class In>
struct InitialDelay : Stage<In, In> {
  Duration delay;
  Countdown wait{};

  void start(Context& context) { wait.begin_once(context, delay); }
  Ack ready(auto& next) { return wait.over(next.context()) ? next.ready() : Ack::pause; }
  Ack push(In&& element, auto& next) { return next.push(std::move(element)); }

  void persist(Archive& archive) { wait.persist(archive); }
};

}  // namespace penstock::detail

namespace penstock::flow {

struct DelayOptions {
  Count buffer = 16;  ///< how many elements may wait at once, and so pass in the time of one delay
};

/// Emits each element `time` after it came. When the buffer is full it backpressures, whereas
/// Pekko's default drops elements. A failure follows the elements that wait.
///
///     source::iota(1, 4) | flow::delay(1s)   // 1 2 3
///
/// Emits          the oldest element, when it is due and wanted
/// Backpressures  while the buffer is full
/// Completes      when upstream has, and the last element is out
/// Cancels        when downstream does
/// Holds          `options.buffer` elements
/// Pekko          delay
/// Rx             delay
inline auto delay(Duration time, DelayOptions options = {}, Where where = Where::current()) {
  require(time >= Duration::zero(), "flow::delay needs a time that is not negative");
  require(options.buffer.value > 0, "flow::delay needs a buffer of at least 1");
  return make<detail::Delay, detail::FixedDelay>({"flow::delay", where}, detail::FixedDelay{time},
                                                 options.buffer.value);
}

/// As `delay`, by `f(element)` for each element. The order is kept, so one may wait longer.
///
///     source::iota(1, 4) | flow::delay_with([](int x) { return 1s / x; })   // 1 2 3
///
/// Emits          the oldest element, when it is due and wanted
/// Backpressures  while the buffer is full
/// Completes      when upstream has, and the last element is out
/// Cancels        when downstream does
/// Holds          `options.buffer` elements
/// Pekko          delayWith
template <std::move_constructible F>
auto delay_with(F f, DelayOptions options = {}, Where where = Where::current()) {
  require(options.buffer.value > 0, "flow::delay_with needs a buffer of at least 1");
  return make<detail::Delay, F>({"flow::delay_with", where}, std::move(f), options.buffer.value);
}

/// Asks upstream for nothing until `time` after the start.
///
///     source::iota(1, 4) | flow::initial_delay(1s)   // 1 2 3
///
/// Emits          when upstream does
/// Backpressures  until the time is over, then when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          initialDelay
inline auto initial_delay(Duration time, Where where = Where::current()) {
  require(time >= Duration::zero(), "flow::initial_delay needs a time that is not negative");
  return make<detail::InitialDelay>({"flow::initial_delay", where}, time);
}

}  // namespace penstock::flow
