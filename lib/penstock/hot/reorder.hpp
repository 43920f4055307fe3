#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/hot/detail/time_queue.hpp>
#include <penstock/hot/event_time.hpp>

#include <algorithm>
#include <optional>
#include <string>

namespace penstock {

namespace flow {

struct ReorderOptions {
  Late late{};
  Count max_held = 1'000'000;       ///< one more is a `BufferOverflow`
  Duration idle = Duration::max();  ///< after so long a silence, on the stream's clock, all is emitted
};

}  // namespace flow

namespace detail {

template <class In, class F>
  requires TimeOf<F, In>
class Reorder : public Stage<In, In> {
 public:
  Reorder(F time_of, Duration disorder, flow::ReorderOptions options)
      : time_of_(std::move(time_of)), disorder_(disorder), options_(std::move(options)) {}

  [[nodiscard]] bool holding() const { return !held_.empty(); }
  void complete(auto& /*next*/) { settled_ = TimePoint::max(); }
  void fail(const std::exception_ptr& /*error*/, auto& /*next*/) { settled_ = TimePoint::max(); }

  Ack push(In&& element, auto& next) {
    const TimePoint time = event_time(std::invoke(time_of_, std::as_const(element)));
    if (time < settled_ && !options_.late.admit(settled_ - time)) return Ack::more;
    const TimePoint settles = time > TimePoint::min() + disorder_ ? time - disorder_ : TimePoint::min();
    if (held_.size() >= options_.max_held.value &&
        std::max(settled_, settles) < std::min(time, held_.first_time())) {
      throw BufferOverflow{next.context().name() + " holds " + std::to_string(held_.size()) +
                           " elements already (raise max_held, or allow less disorder)"};
    }
    held_.push(time, std::move(element));
    settled_ = std::max(settled_, settles);
    silent_until_.reset();
    return ready(next);
  }

  Ack ready(auto& next) {
    while (holding() && (held_.first_time() <= settled_ || gives_up(next.context()))) {
      if (!next.wants() || !next.context().keep_going()) return Ack::pause;
      next.push(held_.pop());
    }
    return Ack::more;
  }

 private:
  /// Whether the silence has lasted too long to wait for earlier elements.
  bool gives_up(Context& context) {
    if (options_.idle == Duration::max()) return false;
    if (!silent_until_) silent_until_ = later(context.now(), options_.idle);
    if (!context.reached(*silent_until_)) return false;
    settled_ = held_.last_time();
    return true;
  }

  F time_of_;
  Duration disorder_;
  flow::ReorderOptions options_;
  TimeQueue<In> held_;
  TimePoint settled_ = TimePoint::min();  // anything earlier is late
  std::optional<TimePoint> silent_until_;
};

}  // namespace detail

namespace flow {

/// Sorts elements by `time_of(element)`, given that none is more than `disorder` older than one before
/// it. Equal times keep their order. One that is older still is late: see `Late`.
///
///     source::from(std::vector{2, 1, 4, 3, 9}) | flow::reorder([](int x) { return x * 1s; }, 1s)
///     // 1 2 3 4 9
///
/// Emits          an element, once one that is `disorder` newer has come
/// Backpressures  while an element that is due is not wanted
/// Completes      when upstream has, and all are out
/// Cancels        when downstream does
/// Holds          the elements of the last `disorder`, at most `max_held`
template <std::move_constructible F>
auto reorder(F time_of, Duration disorder, ReorderOptions options = {}, Where where = Where::current()) {
  require(disorder >= Duration::zero(), "flow::reorder cannot allow a negative disorder");
  require(options.max_held.value > 0, "flow::reorder needs a max_held of at least 1");
  require(options.idle > Duration::zero(), "flow::reorder needs an idle time above zero");
  return make<detail::Reorder, F>({"flow::reorder", where}, std::move(time_of), disorder, std::move(options));
}

}  // namespace flow
}  // namespace penstock
