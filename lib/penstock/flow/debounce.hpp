#pragma once

// The operators that thin a stream out by time.

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/emit.hpp>
#include <penstock/flow/detail/timers.hpp>

#include <optional>

namespace penstock::detail {

/// Keeps the latest element, and emits it once it is due or upstream has ended.
template <class In>
struct KeepsLatest : Stage<In, In> {
  std::optional<In> latest;
  bool due = false;

  [[nodiscard]] bool holding() const { return latest.has_value(); }
  void complete(auto& /*next*/) { due = true; }
  void fail(const std::exception_ptr& /*error*/, auto& /*next*/) { due = true; }

  void emit_if_due(auto& next) {
    if (!latest || !due || !next.wants()) return;
    due = false;
    emit_held(latest, next);
  }

  [[nodiscard]] std::size_t backlog() const { return latest ? 1 : 0; }
  void persist_latest(Archive& archive) {
    archive.elements(latest);
    archive(due);
  }
};

template <class In>
struct Debounce : KeepsLatest<In> {
  Duration quiet;
  TimePoint deadline{};

  explicit Debounce(Duration time) : quiet(time) {}

  Ack push(In&& element, auto& next) {
    const TimePoint now = next.context().now();
    const bool had_one = this->holding();
    // Upstream may have blocked the island past the deadline. The adapter keeps it if it is not wanted.
    const bool overdue = had_one && now >= deadline;
    if (overdue) next.push(std::move(*this->latest));
    this->latest.emplace(std::move(element));
    deadline = later(now, quiet);
    return had_one && !overdue ? Ack::more : ready(next);
  }

  Ack ready(auto& next) {
    if (this->holding() && !this->due) this->due = next.context().reached(deadline);
    this->emit_if_due(next);
    return this->due ? Ack::pause : Ack::more;
  }

  void persist(Archive& archive) {
    this->persist_latest(archive);
    archive.time(deadline);
  }
};

template <class In>
struct Sample : KeepsLatest<In> {
  Periods periods;

  explicit Sample(Duration interval) : periods(interval) {}
  void start(Context& context) { periods.begin_once(context); }

  Ack push(In&& element, auto& next) {
    this->latest.emplace(std::move(element));
    if (!this->due) periods.watch(next.context());
    return Ack::more;
  }

  Ack ready(auto& next) {
    if (periods.ended(next.context())) this->due = true;
    this->emit_if_due(next);
    return Ack::more;
  }

  void persist(Archive& archive) {
    this->persist_latest(archive);
    periods.persist(archive);
  }
};

template <class In>
struct ThrottleFirst : Stage<In, In> {
  Duration time;
  Countdown dropping{};

  Ack ready(auto& next) {
    dropping.over(next.context());
    return next.ready();
  }
  Ack push(In&& element, auto& next) {
    if (!dropping.over_by_now(next.context())) return Ack::more;
    dropping.begin(next.context(), time);
    return next.push(std::move(element));
  }

  void persist(Archive& archive) { dropping.persist(archive); }
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Emits an element once `quiet` has passed without a newer one, and drops the others. The last
/// element goes out at once when upstream ends.
///
///     source::tick(10ms) | flow::take(4) | flow::debounce(15ms)   // 3
///
/// Emits          the latest element, after the quiet time
/// Backpressures  while an element that is due is not wanted
/// Completes      when upstream has, and the last element is out
/// Cancels        when downstream does
/// Holds          one element
/// Rx             debounce
inline auto debounce(Duration quiet, Where where = Where::current()) {
  require(quiet > Duration::zero(), "flow::debounce needs a time above zero");
  return make<detail::Debounce>({"flow::debounce", where}, quiet);
}

/// Emits the latest element at the end of each `interval` that had one, and drops the others. The
/// last element goes out at once when upstream ends, which it does not in RxJava.
///
///     source::tick(10ms) | flow::take(7) | flow::sample(25ms)   // 1 3 6
///
/// Emits          the latest element, when an interval has ended and there is demand
/// Backpressures  never
/// Completes      when upstream has, and the last element is out
/// Cancels        when downstream does
/// Holds          one element
/// Rx             sample
inline auto sample(Duration interval, Where where = Where::current()) {
  require(interval > Duration::zero(), "flow::sample needs an interval above zero");
  return make<detail::Sample>({"flow::sample", where}, interval);
}

/// Passes an element, then drops those that come less than `time` after it.
///
///     source::tick(10ms) | flow::take(7) | flow::throttle_first(25ms)   // 0 3 6
///
/// Emits          the first element after each pause
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Rx             throttleFirst
inline auto throttle_first(Duration time, Where where = Where::current()) {
  require(time > Duration::zero(), "flow::throttle_first needs a time above zero");
  return make<detail::ThrottleFirst>({"flow::throttle_first", where}, time);
}

}  // namespace penstock::flow
