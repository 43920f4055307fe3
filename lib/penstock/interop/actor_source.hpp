#pragma once

#include <penstock/interop/detail/envoy.hpp>
#include <penstock/source/queue.hpp>

#include <caf/sec.hpp>

#include <optional>
#include <utility>

namespace penstock::detail {

template <class T>
class FromActor : public FromOffers<T> {
 public:
  FromActor(caf::actor_system* system, std::size_t capacity, Overflow overflow)
      : FromOffers<T>(capacity, overflow), system_(system) {}

  caf::actor materialize(Materializer& materializer) {
    const SourceQueue<T> queue = FromOffers<T>::materialize(materializer);
    Envoy::Handlers handlers{
        [queue](caf::message content, const Reply& reply) { offer(queue, std::move(content), reply); },
        [queue](const std::exception_ptr& error) { error ? queue.fail(error) : queue.complete(); }};
    return envoy_.emplace(*system_, std::move(handlers)).handle();
  }

 private:
  // A plain sender hears of no refusal, so whatever would lose its element fails the stream.
  static void offer(const SourceQueue<T>& queue, caf::message content, const Reply& reply) {
    try {
      auto element = take_values<T>(content);
      if (!element) return reply.fail(std::make_exception_ptr(wrong_type("the message", content)));
      queue.offer(std::get<0>(std::move(*element))).on_ready([queue, reply](const Future<Offer>& answer) {
        if (answer.get() == Offer::closed) return reply.bounce(caf::sec::request_receiver_down);
        if (answer.get() != Offer::failed) return reply.send({});
        queue.fail(
            BufferOverflow{"source::actor is sent more than it can hold (use request, and await the reply)"});
        reply.bounce(caf::sec::runtime_error);
      });
    } catch (...) {
      queue.fail(std::current_exception());
      reply.bounce(error_of(std::current_exception()));
    }
  }

  caf::actor_system* system_;
  std::optional<Envoy> envoy_;
};

}  // namespace penstock::detail

namespace penstock::source {

/// Emits each `T` that is sent to its materialized value, a `caf::actor` of `system`. A request is
/// acknowledged, with an empty reply, once its element is in the buffer, so a sender that awaits the
/// reply is slowed down. When the buffer is full `overflow` applies, as for `source::queue`. The actor
/// ends with the stream, and answers a message of another type with `unexpected_message`.
///
///     [] {
///       Runtime host;
///       auto [actor, first] = (source::actor<int>(host.actor_system(), 8) | sink::first()).run(host);
///       (source::single(7) | sink::actor(actor)).run(host).wait();
///       return first.get();
///     }()   // 7
///
/// Emits          the oldest element, on demand
/// Completes      after what it has accepted, on an exit message, as from a linked actor that ends, or when
///                the runtime shuts down; any reason but `normal` fails it with `ActorError`
/// Holds          `capacity` elements, and 1,024 that wait; one more fails it with `BufferOverflow`
/// Pekko          Source.actorRef, Source.actorRefWithBackpressure
template <Element T>
auto actor(caf::actor_system& system, Count capacity, Overflow overflow = Overflow::backpressure,
           Where where = Where::current()) {
  require(capacity.value > 0, "source::actor needs a capacity of at least 1");
  return make<detail::FromActor<T>>({"source::actor", where}, &system, capacity.value, overflow);
}

}  // namespace penstock::source
