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
  /// What becomes of an element that is too old. By default the stream fails with `LateEvent`.
  Late late{};
  Count max_held = 1'000'000;       ///< one more is a `BufferOverflow`
  Duration idle = Duration::max();  ///< after so long a silence, on the stream's clock, all is emitted
};

}  // namespace flow

namespace detail {

template <class In, class F>
class Reorder : public Stage<In, In> {
 public:
  static constexpr bool needs_checkpoints = true;

  Reorder(F time_of, Duration disorder, flow::ReorderOptions options)
      : time_of_(std::move(time_of)), disorder_(disorder), options_(std::move(options)) {}

  /// An `on_event_time` that follows must not wait for ever either.
  void materialize(const Materializer& materializer) const {
    if (Duration* const idle = materializer.downstream.idle; idle != nullptr && *idle == Duration::max()) {
      *idle = options_.idle;
    }
  }

  [[nodiscard]] bool holding() const { return is_broken_ ? has_settled() : !held_.empty(); }
  void complete(auto& next) {
    if (next.context().cut_short()) return fail(nullptr, next);
    settled_ = TimePoint::max();
  }
  /// Elements may be missing among those that are not settled, so those never come out.
  void fail(const std::exception_ptr& /*error*/, auto& /*next*/) { is_broken_ = true; }

  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    const TimePoint time = event_time(std::invoke(time_of_, std::as_const(element)));
    if (time < settled_ && !options_.late.admit(settled_ - time)) return Ack::more;
    const TimePoint settled = std::max(settled_, std::max(time, TimePoint::min() + disorder_) - disorder_);
    if (held_.size() >= options_.max_held.value && settled < std::min(time, held_.first_time())) {
      refuse(next.context());
    }
    settled_ = settled;
    if (held_.empty() && time <= settled && next.wants()) {
      next.push(std::move(element));
      return Ack::more;
    }
    held_.push(time, std::move(element));
    if (options_.idle == Duration::max()) return emit_settled(next);
    silent_until_.reset();
    return next.apart([&](auto& own) { return ready(own); });
  }

  [[gnu::noinline]] Ack ready(auto& next) {
    const Ack answer = emit_settled(next);
    return answer == Ack::more && holding() && gives_up(next.context()) ? emit_settled(next) : answer;
  }

  void persist(Archive& archive) {
    archive(settled_);
    archive.keeps<In>();
    const auto save = [&](auto put) {
      held_.for_each([&](TimePoint /*time*/, const In& element) { put(element); });
    };
    archive.elements<In>(save, [&](In&& element) {
      const TimePoint time = event_time(std::invoke(time_of_, std::as_const(element)));
      held_.push(time, std::move(element));
    });
  }

 private:
  [[nodiscard]] PENSTOCK_INLINE bool has_settled() const {
    return !held_.empty() && held_.first_time() <= settled_;
  }

  PENSTOCK_INLINE Ack emit_settled(auto& next) {
    while (has_settled()) {
      if (!next.wants() || !next.context().keep_going()) return Ack::pause;
      next.push(held_.pop());
    }
    return Ack::more;
  }

  [[noreturn, gnu::cold]] void refuse(const Context& context) const {
    throw BufferOverflow{context.name() + " holds " + std::to_string(held_.size()) +
                         " elements already (raise max_held, or allow less disorder)"};
  }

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
  bool is_broken_ = false;
};

template <class In, bool Aloud, class F>
auto needs(Generic<Reorder, F>* /*stage*/) {
  PENSTOCK_NEED_TIME("flow::reorder", "the time function", F, const In&)
  return Met{};
}

}  // namespace detail

namespace flow {

/// Sorts elements by `time_of(element)`, given that none is more than `disorder` older than one before
/// it. Equal times keep their order. One that is older still is late: see `Late`. If upstream fails
/// or is cut short, the elements of the last `disorder` are discarded.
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
