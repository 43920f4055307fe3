#pragma once

#include <penstock/core/awaited.hpp>
#include <penstock/core/channel/channel.hpp>
#include <penstock/core/operator.hpp>

#include <cstddef>
#include <memory>
#include <utility>

namespace penstock {

/// The way into a `source::queue`, from any thread. Copies are the same queue. If the last goes before
/// `complete` or `fail`, the stream fails as `Aborted`, after the elements that were offered.
template <Element T>
class SourceQueue {
 public:
  /// How many offers may wait at once, or fewer once they own 32 MiB. One more is answered `failed` and
  /// counts as dropped, and the stream goes on. The first such refusal is logged.
  static constexpr std::size_t most_waiting = detail::AnyChannel::most_waiting;

  explicit SourceQueue(std::shared_ptr<detail::Channel<T>> channel)
      : channel_(detail::handle_to(std::move(channel), [](detail::AnyChannel& left) {
          left.close(detail::failure<Aborted>("the last handle of a queue is gone (call complete() first)"));
        })) {}

  /// Never blocks. The answer is ready at once, unless the queue is full and backpressures: then it
  /// comes when there is room, so `offer(x).get()` slows a producer down. Cancelling it withdraws the
  /// element.
  [[nodiscard]] Future<Offer> offer(T element) const { return channel_->offer(std::move(element)); }

  /// As `offer`, but an element that would have to wait is `dropped`.
  [[nodiscard]] Offer try_offer(T element) const { return channel_->try_offer(std::move(element)); }

  /// Completes the stream, after the elements that were offered before.
  void complete() const { channel_->close(nullptr); }

  /// Fails the stream, after the elements that were offered before.
  template <Throwable E>
  void fail(E error) const {
    channel_->close(detail::to_exception_ptr(std::move(error)));
  }

  /// How many elements have been dropped, whether new or already accepted.
  [[nodiscard]] std::size_t dropped() const { return channel_->dropped(); }

 private:
  std::shared_ptr<detail::Channel<T>> channel_;
};

namespace detail {

template <class T>
struct FromOffers : FromChannel<T> {
  FromOffers(std::size_t capacity, Overflow overflow)
      : FromChannel<T>(std::make_shared<Channel<T>>("source::queue", Bounds{capacity}, overflow)) {}

  SourceQueue<T> materialize(Materializer& /*materializer*/) { return SourceQueue<T>{this->channel_}; }
};

}  // namespace detail

namespace source {

/// Emits what is offered to its materialized value, a `SourceQueue<T>`. When it is full, `overflow`
/// applies; the default has offers wait, whereas Pekko's drops them. With `Overflow::fail` the
/// stream fails after the elements that were accepted.
///
///     source::queue<int>(8).map_materialized([](auto queue) {
///       if (queue.try_offer(7) == Offer::accepted) queue.complete();
///       return NotUsed{};
///     })   // 7
///
/// Emits          the oldest element, on demand
/// Completes      after what it has accepted, on `complete()` or when the runtime shuts down; fails after
///                it when the last handle is gone
/// Holds          `capacity` elements, and `SourceQueue::most_waiting` offers
/// Pekko          Source.queue
/// Rx             create(emitter)
template <Element T>
auto queue(Count capacity, Overflow overflow = Overflow::backpressure, Where where = Where::current()) {
  require(capacity.value > 0, "source::queue needs a capacity of at least 1");
  return make<detail::FromOffers<T>>({"source::queue", where}, capacity.value, overflow);
}

}  // namespace source
}  // namespace penstock
