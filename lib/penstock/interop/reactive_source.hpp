#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/interop/detail/inbound.hpp>
#include <penstock/interop/reactive_streams.hpp>

#include <memory>
#include <utility>

namespace penstock {

namespace reactive {

struct Options {
  /// The most elements that are requested and not yet emitted. By default 256, or 32 of a type that owns
  /// memory.
  std::optional<Count> buffer{};
};

}  // namespace reactive

namespace detail {

inline std::optional<Count> buffer_of(const reactive::Options& options) {
  require(!options.buffer ||
              (options.buffer->value > 0 && std::cmp_less(options.buffer->value, reactive::unbounded)),
          "a subscriber needs a bounded buffer of at least one element");
  return options.buffer;
}

template <class T>
struct SubscriberSource : Stage<void, T> {
  Inbound<T> inbound;

  SubscriberSource(std::optional<Count> buffer, LateFailure failure) : inbound(buffer, failure) {}
  auto materialize(Materializer& /*materializer*/) { return inbound.subscriber(); }

  Ack ready(auto& next) { return inbound.emit(next); }
};

template <class T>
struct PublisherSource : Stage<void, T> {
  std::shared_ptr<reactive::Publisher<T>> publisher;
  Inbound<T> inbound;

  PublisherSource(std::shared_ptr<reactive::Publisher<T>> from, std::optional<Count> buffer)
      : publisher(std::move(from)), inbound(buffer, LateFailure::waits) {}
  void start(Context& /*context*/) { publisher->subscribe(inbound.subscriber()); }
  Ack ready(auto& next) { return inbound.emit(next); }
};

}  // namespace detail

namespace source {

/// Emits the elements of a Reactive Streams publisher. Each run subscribes to it anew, and requests
/// nothing before the first demand.
///
///     source::from_publisher((source::iota(1, 4) | sink::as_publisher()).run(rt))   // 1 2 3
///
/// Emits          what the publisher sends
/// Completes      or fails as the publisher does, after the elements that came before
/// Holds          `buffer` elements; a publisher that sends more than was requested fails the stream
/// Pekko          Source.fromPublisher
/// Rx             fromPublisher
template <reactive::AnyPublisher P>
auto from_publisher(std::shared_ptr<P> publisher, reactive::Options options = {},
                    Where where = Where::current()) {
  using T = typename P::Output;
  require(publisher != nullptr, "source::from_publisher needs a publisher, and was given null");
  return make<detail::PublisherSource<T>>({"source::from_publisher", where},
                                          std::shared_ptr<reactive::Publisher<T>>{std::move(publisher)},
                                          detail::buffer_of(options));
}

/// Emits what its materialized value, a `std::shared_ptr<reactive::Subscriber<T>>`, is sent.
///
///     source::as_subscriber<int>().map_materialized([&](auto subscriber) {
///       return (source::iota(1, 4) | sink::from_subscriber(subscriber)).run(rt);
///     })   // 1 2 3
///
/// Emits          what the subscriber is sent
/// Completes      or fails as the subscriber is told, after the elements that came before
/// Holds          `buffer` elements; a publisher that sends more than was requested fails the stream
/// Pekko          Source.asSubscriber
template <Element T>
auto as_subscriber(reactive::Options options = {}, Where where = Where::current()) {
  return make<detail::SubscriberSource<T>>({"source::as_subscriber", where}, detail::buffer_of(options),
                                           detail::LateFailure::waits);
}

}  // namespace source
}  // namespace penstock
