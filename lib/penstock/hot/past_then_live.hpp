#pragma once

#include <penstock/core/inner.hpp>
#include <penstock/core/operator.hpp>

#include <concepts>
#include <functional>
#include <optional>

namespace penstock {

namespace detail {

template <class T, class F>
class PastThenLive : public Stage<void, T> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;  // each of the two has its own policy

  PastThenLive(Source<T> past, Source<T> live, F number_of)
      : past_source_(std::move(past)), live_source_(std::move(live)), number_of_(std::move(number_of)) {}

  void materialize(Materializer& materializer) {
    live_.prepare(materializer, live_source_);
    past_.prepare(materializer, past_source_);
  }
  void start(Context& context) {
    live_.start(context, AtShutdown::cut_short);
    past_.start(context, AtShutdown::cut_short);
  }

  Ack ready(auto& next) {
    const bool in_the_past = past_.running();
    past_.poll(next.ready(), [&](T&& event) {
      last_ = std::invoke(number_of_, std::as_const(event));
      return next.push(std::move(event));
    });
    if (past_.failure()) return next.fail(past_.failure());
    // What is live would leave a gap after a past that shutdown has cut short.
    if (in_the_past && past_.done() && next.context().chain().run->cut_short()) return next.complete();
    live_.poll(past_.done() ? next.ready() : Ack::pause, [&](T&& event) {
      if (last_ && std::invoke(number_of_, std::as_const(event)) <= *last_) return Ack::more;
      last_.reset();
      return next.push(std::move(event));
    });
    return past_.done() && live_.done() ? next.fail(live_.failure()) : Ack::pause;
  }

 private:
  Source<T> past_source_;
  Source<T> live_source_;
  F number_of_;
  Inner<Source<T>> past_;
  Inner<Source<T>> live_;
  std::optional<ResultOf<F, const T&>> last_;  // of the past, until the live source is beyond it
};

}  // namespace detail

namespace source {

/// Emits `past` and then `live`, with no gap and no repeat. It subscribes to `live` before it reads the
/// past, and passes over the live elements whose `number_of(element)`, which must rise from each to the
/// next, is not above the past's last. Until then `live` is backpressured.
///
///     source::past_then_live(source::iota(1, 4), source::iota(2, 6), std::identity{})   // 1 2 3 4 5
///
/// Emits          the past, then what is new in `live`
/// Completes      when both have
/// Holds          nothing
template <PlainSource Past, PlainSource Live, std::move_constructible F>
auto past_then_live(Past past, Live live, F number_of, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED("source::past_then_live: both sources must emit one type",
                std::same_as<ElementOf<Past>, ElementOf<Live>>)
  PENSTOCK_NEED_FUNCTION("source::past_then_live", "the function", "(element)", F, const ElementOf<Past>&)
  PENSTOCK_NEED(
      "source::past_then_live: the function must return something ordered, such as a sequence number",
      std::totally_ordered<detail::ResultOf<F, const ElementOf<Past>&>>)
  {
    using T = ElementOf<Past>;
    return make<detail::PastThenLive<T, F>>({"source::past_then_live", where}, Source<T>{std::move(past)},
                                            Source<T>{std::move(live)}, std::move(number_of));
  }
}

}  // namespace source
}  // namespace penstock
