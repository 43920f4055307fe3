#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/interop/detail/outbound.hpp>
#include <penstock/interop/reactive_streams.hpp>

#include <memory>
#include <utility>

namespace penstock {

namespace detail {

template <class In>
struct PublisherSink : Stage<In, void> {
  static constexpr bool stateless = true;

  Outbound<In> outbound{};

  auto materialize(Materializer& /*materializer*/) { return outbound.publisher(); }
  void start(Context& context) { outbound.start(context); }

  Ack ready(auto& next) {
    const Ack demand = outbound.demand();
    return demand == Ack::stop ? next.fail(outbound.breach()) : demand;
  }
  Ack push(In&& element, auto& next) {
    outbound.send(std::move(element));
    return ready(next);
  }

  void complete(auto& next) { outbound.complete(next.context()); }
  void fail(const std::exception_ptr& error, auto& next) {
    outbound.fail(error);
    next.recover();  // it is the subscriber's to read now
  }
  void end(const std::exception_ptr& cause) { outbound.abort(cause); }
};

template <class In>
struct SubscriberSink : PublisherSink<In> {
  // Behind a unique_ptr, so that the blueprint refuses a second run (rule 2.12).
  using Once = std::unique_ptr<std::shared_ptr<reactive::Subscriber<In>>>;
  Once subscriber;

  explicit SubscriberSink(Once only) : subscriber(std::move(only)) {}
  void materialize(Materializer& /*materializer*/) {
    this->outbound.publisher()->subscribe(std::move(*subscriber));
  }
};

}  // namespace detail

namespace sink {

/// Gives a `std::shared_ptr<reactive::Publisher<T>>` of the elements, for one subscriber; a second is
/// refused with `on_error`. The stream's ending is kept for a subscriber that comes late.
///
///     source::from_publisher((source::iota(1, 3) | sink::as_publisher()).run(rt))   // 1 2
///
/// Backpressures  until the subscriber has requested
/// Cancels        when the subscriber does, or the publisher is dropped without one
/// Holds          nothing
/// Pekko          Sink.asPublisher
inline auto as_publisher(Where where = Where::current()) {
  return flow::make<detail::PublisherSink>({"sink::as_publisher", where}).to(Blueprint{detail::ResultPart{}});
}

/// Sends the elements to a Reactive Streams subscriber. It runs once, as a subscriber subscribes once.
/// A run that is cut short ends in `on_error`.
///
///     source::as_subscriber<int>().map_materialized([&](auto subscriber) {
///       return (source::iota(1, 3) | sink::from_subscriber(subscriber)).run(rt);
///     })   // 1 2
///
/// Backpressures  until the subscriber has requested
/// Cancels        when the subscriber does, or throws
/// Holds          nothing
/// Pekko          Sink.fromSubscriber
template <reactive::AnySubscriber S>
auto from_subscriber(std::shared_ptr<S> subscriber, Where where = Where::current()) {
  using End = detail::SubscriberSink<typename S::Input>;
  require(subscriber != nullptr, "sink::from_subscriber needs a subscriber, and was given null");
  auto once = std::make_unique<typename End::Once::element_type>(std::move(subscriber));
  const Blueprint end{
      detail::stage_part<true, true, detail::Fixed<End>>({"sink::from_subscriber", where}, std::move(once))};
  return end.to(Blueprint{detail::ResultPart{}});
}

}  // namespace sink
}  // namespace penstock
