#pragma once

#include <penstock/core/awaited.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/overflow.hpp>

#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>

namespace penstock {

/// What has become of an element that was offered to a `SourceQueue`.
enum class Offer : unsigned char {
  accepted,  ///< it is in the queue
  dropped,   ///< the queue was full
  failed,    ///< the queue was full, and that is an error
  closed,    ///< the queue takes no more, or its stream has ended
};

namespace detail {

/// Shared futures, so that a prompt answer allocates nothing.
const Future<Offer>& answered(Offer answer);

/// What a queue's handles and its stage share.
template <class T>
struct OfferQueue {
  struct Waiting {
    T element;
    Promise<Offer> answer;
  };

  OfferQueue(std::size_t most, Overflow when_full) : capacity(most), overflow(when_full) {}

  // These three are called under the lock.

  /// Takes the element or leaves it. Gives no answer if it would have to wait.
  std::optional<Offer> admit(T& element) {
    if (closed) return Offer::closed;
    if (const std::size_t before = held.size(); before == capacity) {
      if (overflow == Overflow::backpressure) return std::nullopt;
      if (overflow == Overflow::fail) {
        close(overflow_of("source::queue", capacity));
        return Offer::failed;
      }
      if (!make_room(held, overflow)) {
        ++dropped;
        return Offer::dropped;
      }
      dropped += before - held.size();
    }
    held.push(std::move(element));
    wake();
    return Offer::accepted;
  }
  void close(const std::exception_ptr& error) {
    if (std::exchange(closed, true)) return;
    failure = error;
    wake();
  }
  void wake() {
    if (std::exchange(stage_waits, false)) waker.wake();
  }

  /// Closes it, and turns away the offers that wait.
  void turn_away() {
    std::unique_lock lock{mutex};
    close(nullptr);
    Fifo<Waiting> refused = std::move(waiting);
    lock.unlock();
    while (!refused.empty()) refused.pop().answer.set(Offer::closed);
  }

  const std::size_t capacity;
  const Overflow overflow;
  std::mutex mutex;
  Fifo<T> held;
  Fifo<Waiting> waiting;  // only while `held` is full
  std::size_t dropped = 0;
  bool closed = false;
  std::exception_ptr failure;
  bool stage_waits = false;
  Waker waker;
};

}  // namespace detail

/// The way into a `source::queue`, from any thread. Copies are the same queue. Dropping them all
/// does not end the stream.
template <Element T>
class SourceQueue {
 public:
  /// How many offers may wait at once. One more is answered `failed`, and the stream goes on.
  static constexpr std::size_t most_waiting = 1024;

  explicit SourceQueue(std::shared_ptr<detail::OfferQueue<T>> queue) : queue_(std::move(queue)) {}

  /// Never blocks. The answer is ready at once, unless the queue is full and backpressures: then it
  /// comes when there is room, so `offer(x).get()` slows a producer down.
  [[nodiscard]] Future<Offer> offer(T element) const {
    const std::lock_guard lock{queue_->mutex};
    if (const std::optional<Offer> answer = queue_->admit(element)) return detail::answered(*answer);
    if (queue_->waiting.size() == most_waiting) return detail::answered(Offer::failed);
    queue_->waiting.push({std::move(element), {}});
    return queue_->waiting.back().answer.future();
  }

  /// As `offer`, but an element that would have to wait is `dropped`.
  [[nodiscard]] Offer try_offer(T element) const {
    const std::lock_guard lock{queue_->mutex};
    const std::optional<Offer> answer = queue_->admit(element);
    if (!answer) ++queue_->dropped;
    return answer.value_or(Offer::dropped);
  }

  /// Completes the stream, after the elements that were offered before.
  void complete() const { close(nullptr); }
  /// Fails the stream, after the elements that were offered before.
  template <Throwable E>
  void fail(E error) const {
    close(to_exception_ptr(std::move(error)));
  }

  /// How many elements have been dropped, whether new or already accepted.
  [[nodiscard]] std::size_t dropped() const {
    const std::lock_guard lock{queue_->mutex};
    return queue_->dropped;
  }

 private:
  void close(const std::exception_ptr& error) const {
    const std::lock_guard lock{queue_->mutex};
    queue_->close(error);
  }

  std::shared_ptr<detail::OfferQueue<T>> queue_;
};

namespace detail {

template <class T>
class FromOffers : public Stage<void, T> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;

  FromOffers(std::size_t capacity, Overflow overflow)
      : queue_(std::make_shared<OfferQueue<T>>(capacity, overflow)) {}
  FromOffers(FromOffers&&) noexcept = default;
  // Not `end`, which a stage that never started is not told.
  ~FromOffers() {
    if (!queue_) return;
    queue_->turn_away();
    Fifo<T> unread;
    Waker waker;
    const std::lock_guard lock{queue_->mutex};
    std::swap(unread, queue_->held);
    std::swap(waker, queue_->waker);
  }

  SourceQueue<T> materialize(Materializer& /*materializer*/) { return SourceQueue<T>{queue_}; }

  void start(Context& context) {
    const std::lock_guard lock{queue_->mutex};
    queue_->waker = context.waker();
  }

  Ack ready(auto& next) {
    OfferQueue<T>& queue = *queue_;
    if (next.context().shutting_down(AtShutdown::complete)) queue.turn_away();
    do {
      std::unique_lock lock{queue.mutex};
      if (queue.held.empty() && queue.closed) return next.fail(queue.failure);
      queue.stage_waits = queue.held.empty();
      if (queue.held.empty() || !next.wants()) break;
      T element = queue.held.pop();
      std::optional<Promise<Offer>> admitted;
      if (!queue.waiting.empty()) {
        queue.held.push(std::move(queue.waiting.front().element));
        admitted.emplace(queue.waiting.pop().answer);
      }
      lock.unlock();
      if (admitted) admitted->set(Offer::accepted);
      next.push(std::move(element));
    } while (next.context().keep_going());
    return Ack::pause;
  }

 private:
  std::shared_ptr<OfferQueue<T>> queue_;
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
/// Completes      after what it has accepted, on `complete()` or when the runtime shuts down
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
