#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/time/timed.hpp>
#include <penstock/hot/detail/time_queue.hpp>
#include <penstock/hot/event_time.hpp>

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace penstock {

namespace flow {

struct EventTimeOptions {
  Duration disorder{};  ///< how much older than one before it an event may be
  /// After so long a silence, on the stream's clock, event time goes on at the speed of that clock.
  Duration idle = Duration::max();
  Late late{};
  Count max_held = 1'000'000;  ///< events that wait to be sorted; one more is a `BufferOverflow`
};

}  // namespace flow

namespace detail {

/// Stands in `Timed::ahead` for a late event that goes to a sink.
inline constexpr Duration diverted = Duration::min();

/// Gives each event its moment, and sends time marks. The *watermark* is the time before which no event is
/// still to come. It sorts the events, unless the flow after it takes any order.
template <class In, class F>
class Watermark : public Stage<In, Timed<In>> {
 public:
  static constexpr bool takes_idle = true;

  Watermark(F time_of, flow::EventTimeOptions options, bool diverts)
      : time_of_(std::move(time_of)), options_(std::move(options)), diverts_(diverts) {}

  void materialize(Materializer& materializer) {
    sorts_ = options_.disorder != Duration::zero() && !materializer.scope_takes_disorder;
    materializer.downstream.idle = idle_.get();
  }

  [[nodiscard]] bool holding() const {
    return (is_broken_ ? has_due() : !unsorted_.empty()) || marked_ < watermark_;
  }
  Clearance clearance(const Chain* /*from*/) {
    if (unsorted_.empty()) return {};
    return [this, latest = latest_] { return unsorted_.empty() || unsorted_.first_time() > latest; };
  }
  void persist(Archive& archive) {
    archive(latest_, watermark_, count_);
    if (sorts_ && !Portable<In>)
      archive.refuse("sorts events that are not Portable (specialize Codec for them)");
    const auto each = [&](auto put) {
      unsorted_.for_each([&](TimePoint /*time*/, const In& event) { put(event); });
    };
    archive.elements<In>(each, [&](In&& event) {
      const TimePoint time = event_time(std::invoke(time_of_, std::as_const(event)));
      unsorted_.push(time, std::move(event));
    });
  }
  void complete(auto& next) {
    if (next.context().cut_short()) return fail(nullptr, next);
    has_ended_ = true;
    watermark_ = std::max(watermark_, latest_);
  }
  /// Events may be missing from the watermark on, so it stays, and those after it never come out.
  void fail(const std::exception_ptr& /*error*/, auto& /*next*/) { has_ended_ = is_broken_ = true; }

  PENSTOCK_INLINE Ack push(In&& event, auto& next) {
    // Moved first: `time_of_` may need it in memory, and a copy of what has just been stored there is slow.
    Timed<In> timed{{}, {}, std::move(event)};
    const TimePoint time = event_time(std::invoke(time_of_, std::as_const(*timed.value)));
    if (!is_awake_) [[unlikely]] {
      is_awake_ = true;
      silence_ = {};
      listening_since_.reset();
      next.context().wake();  // for the mark that follows this burst
    }
    if (time > latest_) {
      if (time == TimePoint::max()) throw Error{"the time of an event is the end of time"};
      latest_ = time;
      if (time > TimePoint::min() + options_.disorder)
        watermark_ = std::max(watermark_, time - options_.disorder);
    }
    if (time < watermark_) [[unlikely]] {
      return next.apart([&](auto& own) { return take_late(time, *std::move(timed.value), own); });
    }
    if (!sorts_) {
      timed.moment = {watermark_, ++count_};
      timed.ahead = time - watermark_;
      return next.push(std::move(timed));
    }
    keep(time, *std::move(timed.value), next.context());
    return emit_due(next);
  }

  Ack ready(auto& next) {
    is_awake_ = false;
    const bool watches = *idle_ != Duration::max() && !has_ended_ && latest_ != TimePoint::min();
    if (watches) count_silence(next.context());
    if (emit_due(next) != Ack::more) return Ack::pause;
    if (std::exchange(marked_, watermark_) != watermark_) next.push(Timed<In>{{watermark_, count_}});
    if (watches && next.wants()) listen(next.context());
    return next.ready();
  }

 private:
  [[nodiscard]] PENSTOCK_INLINE bool has_due() const {
    return !unsorted_.empty() && unsorted_.first_time() <= watermark_;
  }

  PENSTOCK_INLINE void keep(TimePoint time, In&& event, const Context& context) {
    if (unsorted_.size() >= options_.max_held.value && watermark_ < std::min(time, unsorted_.first_time())) {
      refuse(context);
    }
    unsorted_.push(time, std::move(event));
  }

  [[noreturn, gnu::cold]] void refuse(const Context& context) const {
    throw BufferOverflow{context.name() + " holds " + std::to_string(unsorted_.size()) +
                         " events already (raise max_held, or allow less disorder)"};
  }

  PENSTOCK_INLINE Ack emit_due(auto& next) {
    while (has_due()) {
      if (!next.wants() || !next.context().keep_going()) return Ack::pause;
      const TimePoint time = unsorted_.first_time();
      next.push(Timed<In>{{time, ++count_}, {}, unsorted_.pop()});
    }
    return next.ready();
  }

  // Nothing that is due is held when an element is pushed, so one that passes is in order at the watermark.
  [[gnu::noinline]] Ack take_late(TimePoint time, In&& event, auto& next) {
    if (!diverts_ && !options_.late.admit(watermark_ - time)) return Ack::more;
    return next.push(Timed<In>{{watermark_, ++count_}, diverts_ ? diverted : Duration{}, std::move(event)});
  }

  /// An event may be held up for `idle`, or for `disorder` if that is longer, and not be late. Time for which
  /// upstream was refused is no silence.
  void count_silence(const Context& context) {
    if (listening_since_) silence_ += context.now() - *std::exchange(listening_since_, std::nullopt);
    if (silence_ < *idle_) return;
    watermark_ = std::max(watermark_, later(latest_, silence_ - std::max(*idle_, options_.disorder)));
  }

  void listen(Context& context) {
    constexpr Duration longest_tick = std::chrono::milliseconds{100};
    listening_since_ = context.now();
    const Duration wait = silence_ < *idle_ ? *idle_ - silence_ : std::min(*idle_, longest_tick);
    if (context.reached(later(*listening_since_, wait))) context.wake();
  }

  F time_of_;
  flow::EventTimeOptions options_;
  bool diverts_;
  bool sorts_ = true;
  bool is_awake_ = false;
  bool has_ended_ = false;
  bool is_broken_ = false;
  TimePoint latest_ = TimePoint::min();
  TimePoint watermark_ = TimePoint::min();
  TimePoint marked_ = TimePoint::min();
  std::uint64_t count_ = 0;
  TimeQueue<In> unsorted_;
  std::unique_ptr<Duration> idle_ = std::make_unique<Duration>(options_.idle);  // a `reorder` may set it
  Duration silence_{};
  std::optional<TimePoint> listening_since_;
};

template <class In, bool Aloud, class F>
auto needs(Generic<Watermark, F>* /*stage*/) {
  PENSTOCK_NEED_TIME("flow::on_event_time", "the time function", F, const In&)
  return Met{};
}

}  // namespace detail
}  // namespace penstock
