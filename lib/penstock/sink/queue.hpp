#pragma once

#include <penstock/core/channel/channel.hpp>
#include <penstock/core/operator.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace penstock {

namespace detail {

template <class In>
struct PulledSink : Stage<In, void> {
  static constexpr bool stateless = true;
  static constexpr bool keeps_elements = true;

  std::shared_ptr<Channel<In>> channel;
  Context* context = nullptr;

  PulledSink(const std::optional<Count>& asked, std::size_t usual)
      : channel(std::make_shared<Channel<In>>("sink::queue", Bounds::of(asked, usual, sizeof(In)))) {}

  auto materialize(Materializer& /*materializer*/) { return channel; }
  Ack ready(auto& next) { return channel->room(next.context()); }
  Ack push(In&& element, auto& next) { return channel->push(std::move(element), next.context()); }

  // An element is safe once it has been pulled. A pull wakes only a stage that is full, so this one looks
  // again.
  void start(Context& own) { context = &own; }
  Clearance clearance(const Chain* /*from*/) {
    const auto is_pulled = [this, written = channel->written()] {
      if (channel->taken() >= written) return true;
      if (context->reached(later(context->now(), std::chrono::milliseconds{10}))) context->wake();
      return false;
    };
    return is_pulled() ? Clearance{} : is_pulled;
  }
  [[nodiscard]] bool settled() const { return channel->taken() == channel->written(); }
};

/// A sink whose materialized value is a `Reader<In>` of its channel and its future.
template <template <class> class Reader>
auto pulled_sink(const Label& label, const std::optional<Count>& asked, std::size_t usual) {
  require(!asked || asked->value > 0, "a stream that is pulled needs a buffer of at least one element");
  const auto connect = []<class In>(std::shared_ptr<Channel<In>> channel, const Future<void>& ending) {
    ending.on_ready([channel](const Future<void>& ended) {
      channel->close(ended.outcome()->error, ended.outcome()->unread);
    });
    return Reader<In>{std::move(channel), ending};
  };
  return flow::make<PulledSink>(label, asked, usual).to(Blueprint{ResultPart{}}, connect);
}

}  // namespace detail

/// Reads a stream from any thread. Copies are the same queue. When the last one goes, the stream is
/// cancelled, once the pulls that wait have been served.
template <class T>
class SinkQueue {
 public:
  SinkQueue(std::shared_ptr<detail::Channel<T>> channel, const Future<void>& /*ending*/)
      : channel_(detail::handle_to(std::move(channel),
                                   [](detail::AnyChannel& left) { left.stop_after_pulls(); })) {}

  /// The next element; none once the stream has completed; or, after the elements that came before it,
  /// the stream's failure. Pulls are served in order, and up to 1,024 may wait. One that is
  /// cancelled takes no element.
  [[nodiscard]] Future<std::optional<T>> pull() const { return channel_->pull(); }

  /// Cancels upstream, and drops what is buffered. Pulls end as `Cancelled` from now on.
  void cancel() const { channel_->discard(detail::failure<Cancelled>("the stream was cancelled")); }

 private:
  std::shared_ptr<detail::Channel<T>> channel_;
};

namespace sink {

struct PullOptions {
  std::optional<Count>
      buffer{};  ///< how many elements are read ahead; by default 16, or fewer once they own 4 MiB
};

/// Keeps elements until they are pulled. Gives a `SinkQueue`.
///
///     (source::iota(1, 4) | sink::queue()).run(rt).pull()   // 1
///
/// Backpressures  when the buffer is full
/// Cancels        on `cancel()`, or when the queue is dropped
/// Holds          `buffer` elements
/// Pekko          Sink.queue
inline auto queue(PullOptions options = {}, Where where = Where::current()) {
  return detail::pulled_sink<SinkQueue>({"sink::queue", where}, options.buffer, 16);
}

}  // namespace sink
}  // namespace penstock
