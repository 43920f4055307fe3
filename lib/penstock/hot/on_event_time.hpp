#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/hot/event_time.hpp>
#include <penstock/hot/join_by_key.hpp>
#include <penstock/hot/window_by_time.hpp>

#include <algorithm>
#include <exception>
#include <functional>
#include <optional>
#include <utility>

namespace penstock {

namespace detail {

/// Whether a part is one stage that asks no more of `next` than `EventTimeOutlet` has.
template <class Part>
inline constexpr bool takes_event_time = false;
template <class... Extra, class... Args>
inline constexpr bool takes_event_time<StagePart<true, true, Generic<WindowByTime, Extra...>, Args...>> =
    true;
template <class... Extra, class... Args>
inline constexpr bool takes_event_time<StagePart<true, true, Generic<JoinByKey, Extra...>, Args...>> = true;

/// A stage's `next`, and its context, with a clock that stands at `time`.
template <class Out, class Next>
struct EventTimeOutlet {
  Next& next;
  TimePoint time;

  Ack push(Out&& element) const { return next.push(std::move(element)); }
  [[nodiscard]] Ack ready() const { return next.ready(); }
  [[nodiscard]] bool wants() const { return next.wants(); }

  [[nodiscard]] const EventTimeOutlet& context() const { return *this; }
  [[nodiscard]] TimePoint now() const { return time; }
  [[nodiscard]] bool reached(TimePoint deadline) const { return deadline <= time; }
  [[nodiscard]] bool cut_short() const { return next.context().cut_short(); }
  [[nodiscard]] bool keep_going() const { return next.context().keep_going(); }
};

template <class In, class F, class Part>
  requires TimeOf<F, In> && Accepts<Part, In>
class OnEventTime : public Stage<In, OutOf<Part, In>> {
 public:
  OnEventTime(F time_of, const Part& part, Late late)
      : time_of_(std::move(time_of)),
        timed_(part.recipe.template make<Timed>(part.label)),
        late_(std::move(late)) {}

  [[nodiscard]] bool holding() const { return held_ || timed_.holding(); }
  void complete(auto& /*next*/) { ending_.emplace(); }
  void fail(const std::exception_ptr& error, auto& /*next*/) { ending_ = error; }

  Ack push(In&& event, auto& next) {
    const TimePoint time = event_time(std::invoke(time_of_, std::as_const(event)));
    if (time == TimePoint::max()) throw Error{"the time of an event is the end of time"};
    if (time >= now_ || late_.admit(now_ - time)) held_.emplace(std::move(event));
    now_ = std::max(now_, time);
    return ready(next);
  }

  template <class Next>
  Ack ready(Next& next) {
    const EventTimeOutlet<OutOf<Part, In>, Next> outlet{next, now_};
    if (held_) {
      if (const Ack answer = timed_.ready(outlet); answer != Ack::more) return answer;
      try {
        timed_.push(*std::exchange(held_, std::nullopt), outlet);
      } catch (...) {
        const std::exception_ptr error = std::current_exception();
        if (next.context().supervise(error) == Directive::stop) return next.fail(error);
      }
    }
    if (const auto ending = std::exchange(ending_, std::nullopt)) {
      *ending ? timed_.fail(*ending, outlet) : timed_.complete(outlet);
    }
    return timed_.ready(outlet);
  }

 private:
  using Timed = typename Part::template On<In>::S;

  F time_of_;
  Timed timed_;
  Late late_;
  TimePoint now_ = TimePoint::min();
  std::optional<In> held_;                    // until all that was due by its time is out
  std::optional<std::exception_ptr> ending_;  // upstream's, until that event has been taken
};

}  // namespace detail

namespace flow {

/// Runs `timed`, a `window_by_time` or a `join_by_key`, by `time_of(event)` in place of the stream's
/// clock. It needs no `Playback`, so it can run on another node. Time moves only when an event comes.
/// An event that is older than one before it is `late`: sort them first, with `reorder`.
///
///     source::from(std::vector{1, 2, 61}) |
///         flow::on_event_time([](int x) { return x * 1s; },
///                             flow::window_by_time(Windows::tumbling(1min), 0, std::plus{})) |
///         flow::map([](Window<int> window) { return window.value; })   // 3 61
///
/// Emits          what `timed` does; all that is due by an event's time goes before that event
/// Backpressures  when `timed` does
/// Completes      when upstream has, after what `timed` holds
/// Cancels        when downstream does
/// Holds          one event, and what `timed` does
template <std::move_constructible F, AnyFlow Timed>
auto on_event_time([[maybe_unused]] F time_of, [[maybe_unused]] Timed timed, [[maybe_unused]] Late late = {},
                   [[maybe_unused]] Where where = Where::current()) {
  using Part = typename Timed::Part;
  if constexpr (detail::takes_event_time<Part>) {
    return make<detail::OnEventTime, F, Part>({"flow::on_event_time", where}, std::move(time_of),
                                              std::move(timed).part(), std::move(late));
  } else {
    static_assert(
        detail::takes_event_time<Part>,
        "on_event_time takes one window_by_time or join_by_key, as it is; for more, use a Playback");
    return detail::Rejected{};
  }
}

}  // namespace flow
}  // namespace penstock
