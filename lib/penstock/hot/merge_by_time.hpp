#pragma once

#include <penstock/graph/fan_in.hpp>
#include <penstock/hot/either.hpp>
#include <penstock/hot/event_time.hpp>

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <utility>
#include <variant>

namespace penstock {

namespace flow {

struct MergeByTimeOptions {
  /// A side that is silent for so long, on the stream's clock, stops holding the other up.
  Duration idle = Duration::max();
};

}  // namespace flow

namespace detail {

template <class L, class R, class F, class G>
class MergeByTime : public FanIn<std::variant<L, R>> {
 public:
  static constexpr bool stateless = true;  // a silence is timed anew

  MergeByTime(Either<F, G> time_of, Duration idle) : time_of_(std::move(time_of)), idle_(idle) {}

  static void materialize(const Materializer& materializer) {
    require(
        !materializer.attributes || !materializer.attributes->decider,
        "merge_by_time cannot be supervised, as a throw would not say which element to skip; supervise the "
        "stages around it");
  }

  Ack ready(auto& inputs, auto& next) {
    if (inputs.all_spent()) return Ack::stop;
    if (!next.wants()) return Ack::pause;
    auto& [left, right] = inputs;
    const bool has_left = left.ask();
    const bool has_right = right.ask();
    if (has_left && has_right) {
      const TimePoint left_time = event_time(std::invoke(time_of_.of_left, std::as_const(left).peek()));
      const TimePoint right_time = event_time(std::invoke(time_of_.of_right, std::as_const(right).peek()));
      silences_ = {};
      return left_time < right_time ? take<0>(left, next) : take<1>(right, next);
    }
    if (!has_one_side_ && (left.spent() || right.spent())) {
      // A side that was cut short may have had elements that belong before those of the other.
      if (next.context().cut_short()) return Ack::stop;
      has_one_side_ = true;
    }
    if (has_left && (right.spent() || is_idle(silences_[1], next.context()))) return take<0>(left, next);
    if (has_right && (left.spent() || is_idle(silences_[0], next.context()))) return take<1>(right, next);
    return inputs.all_spent() ? Ack::stop : Ack::pause;
  }

 private:
  struct Silence {
    std::optional<TimePoint> until;
    bool is_idle = false;
  };

  template <std::size_t Side>
  Ack take(auto& input, auto& next) {
    silences_[Side] = {};
    next.push(std::variant<L, R>{std::in_place_index<Side>, input.take()});
    return Ack::more;
  }

  bool is_idle(Silence& silence, Context& context) const {
    if (silence.is_idle || idle_ == Duration::max()) return silence.is_idle;
    if (!silence.until) silence.until = later(context.now(), idle_);
    return silence.is_idle = context.reached(*silence.until);
  }

  Either<F, G> time_of_;
  Duration idle_;
  std::array<Silence, 2> silences_;
  bool has_one_side_ = false;  // the other has come to its true end
};

template <class In, bool Aloud, class Src, class F, class G>
auto needs(WithUpstream<MergeByTime, Src, F, G>* /*stage*/) {
  PENSTOCK_NEED_TIME("flow::merge_by_time", "the left time function", F, const In&)
  PENSTOCK_NEED_TIME("flow::merge_by_time", "the right time function", G, const ElementOf<Src>&)
  return Met{};
}

}  // namespace detail

namespace flow {

/// Merges upstream, the left side, and `right` into one stream of a `std::variant`, for a join. Each must be
/// in order of time, which `reorder` sees to. Where times are equal the right side goes first.
///
///     source::from({1, 4}) |
///         flow::merge_by_time(source::from({2.5}),
///                             either([](int x) { return x * 1s; }, [](double x) { return x * 1s; })) |
///         flow::map([](std::variant<int, double> x) { return x.index(); })   // 0 1 0
///
/// Emits          when each side has an element, has completed, or is idle
/// Backpressures  when downstream does, and the side that is ahead
/// Completes      when both sides have
/// Cancels        both sides when downstream does
/// Holds          one element of each side
template <AnySource Src, std::copy_constructible F, std::copy_constructible G>
auto merge_by_time(Src right, Either<F, G> time_of, MergeByTimeOptions options = {},
                   Where where = Where::current()) {
  require(options.idle > Duration::zero(), "flow::merge_by_time needs an idle time above zero");
  return detail::with_upstream<detail::MergeByTime, F, G>({"flow::merge_by_time", where}, std::move(right),
                                                          std::move(time_of), options.idle);
}

}  // namespace flow
}  // namespace penstock
