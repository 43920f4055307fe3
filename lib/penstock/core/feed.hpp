#pragma once

#include <penstock/core/channel/feed_line.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/support/recycler.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <utility>

namespace penstock {

namespace detail {

/// A line with its elements. One element, which is all that most ever hold, needs no more memory.
template <class T>
class FeedQueue : public FeedLine {
 public:
  PENSTOCK_INLINE void push(T&& element) {
    if (queued == 0) {
      first_.emplace(std::move(element));
    } else {
      rest_.push(std::move(element));
    }
    ++queued;
  }
  PENSTOCK_INLINE T pop() {
    T element = first_ ? T(std::move(*first_)) : rest_.pop();
    first_.reset();
    --queued;
    return element;
  }

 private:
  std::optional<T> first_;
  Fifo<T> rest_;
};

/// The stage of a feed's source.
template <class T>
class FeedReader : public Stage<void, T> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;

  explicit FeedReader(const FeedTicket& ticket)
      : queue_(std::static_pointer_cast<FeedQueue<T>>(ticket.redeem())) {}
  FeedReader(FeedReader&&) noexcept = default;
  ~FeedReader() {
    if (queue_) queue_->stop_reading(nullptr);  // matters if it never started
  }

  void materialize(Materializer& materializer) { queue_->read_in(materializer.run()); }
  void start(Context& context) { queue_->start_reading(context); }
  void end(const std::exception_ptr& cause) { std::exchange(queue_, nullptr)->stop_reading(cause); }

  Ack ready(auto& next) {
    FeedQueue<T>& queue = *queue_;
    for (;;) {
      FeedLine::Lock lock{queue};
      if (queue.queued == 0) {
        if (queue.closed) return next.fail(queue.failure);
        queue.reader_is_idle(next.wants());
        return Ack::pause;
      }
      if (!next.wants()) return Ack::pause;
      T element = queue.pop();
      lock.release();
      next.push(std::move(element));
      if (!queue.is_local() && !next.context().keep_going()) return Ack::pause;
    }
  }

 private:
  std::shared_ptr<FeedQueue<T>> queue_;
};

}  // namespace detail

/// The source of a `Feed`. It can be run once.
template <Element T>
using FeedSource =
    Blueprint<detail::StagePart<false, true, detail::Fixed<detail::FeedReader<T>>, detail::FeedTicket>>;

/// The way into a source that a stage pushes to, so that the stage can run `source | flow` in an
/// `Inner`, run `source | sink` beside itself, or emit the source. That may run in any island of
/// any run, and wakes the stage whenever `ready` has a new answer.
///
///     inner.open(context, feed.open() | flow);   // or `prepare` in `materialize`
///     feed.start(context);
///     ...
///     feed.push(std::move(element));
///     inner.forward(next);
///     return feed.ready();
///
/// It holds one element, or `FeedLine::window` when the source runs in another island. A copy is
/// not open.
template <Element T>
class Feed {
 public:
  Feed() = default;
  Feed(const Feed& /*other*/) {}
  Feed(Feed&&) noexcept = default;
  Feed& operator=(const Feed& from) { return *this = Feed(from); }
  Feed& operator=(Feed&& from) noexcept {
    Feed other(std::move(from));
    std::swap(queue_, other.queue_);
    return *this;
  }
  ~Feed() { reset(); }

  /// Lets go of the source it had, and makes a new one.
  [[nodiscard]] FeedSource<T> open(const Label& label = {"a substream"}) {
    reset();
    queue_ = std::allocate_shared<detail::FeedQueue<T>>(detail::Recycling<detail::FeedQueue<T>>{});
    return source::make<detail::FeedReader<T>>(label, detail::FeedTicket{queue_});
  }
  /// After each `open`, once the stage has started.
  void start(const Context& context) { queue_->start_writing(context); }
  [[nodiscard]] bool is_open() const { return queue_ != nullptr; }

  // The rest need it to be open.

  /// `more` once the source is asked for an element, and `stop` once it has been cancelled.
  [[nodiscard]] PENSTOCK_INLINE Ack ready() {
    const detail::FeedLine::Lock lock{*queue_};
    return queue_->demand(false);
  }
  /// As `ready`, but `more` whenever an element would fit, asked for or not.
  [[nodiscard]] PENSTOCK_INLINE Ack room() {
    const detail::FeedLine::Lock lock{*queue_};
    return queue_->demand(true);
  }

  /// Queues an element. If the source has been cancelled meanwhile, it stays for `take_unread`.
  void push(const T& element) { push(T(element)); }
  PENSTOCK_INLINE void push(T&& element) {
    const detail::FeedLine::Lock lock{*queue_};
    queue_->push(std::move(element));
    if (queue_->queued == 1) queue_->wake_reader();
  }

  /// Ends the source after what is queued. Null completes it. The first call counts.
  void close(const std::exception_ptr& error) { queue_->close(error); }

  /// Why the source was cancelled; null if nothing went wrong.
  [[nodiscard]] std::exception_ptr cause() const {
    const detail::FeedLine::Lock lock{*queue_};
    return queue_->cause;
  }
  /// Whether the source has been run, or was destroyed without that. A change wakes the stage.
  [[nodiscard]] FeedUse use() const { return queue_->use(); }

  /// What outlasts `reset`, and says as `use` does what has become of the source.
  [[nodiscard]] std::shared_ptr<detail::FeedLine> line() const { return queue_; }

  /// Takes back the elements that the source has not emitted.
  [[nodiscard]] Fifo<T> take_unread() {
    const detail::FeedLine::Lock lock{*queue_};
    Fifo<T> unread;
    while (queue_->queued != 0) unread.push(queue_->pop());
    return unread;
  }

  /// Lets go of the source. Unless it was closed it fails, with the cause for which the stage is
  /// being stopped or else as `Aborted`.
  void reset() {
    if (queue_) std::exchange(queue_, nullptr)->stop_writing();
  }

 private:
  std::shared_ptr<detail::FeedQueue<T>> queue_;
};

}  // namespace penstock
