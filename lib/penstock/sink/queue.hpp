#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/sink/detail/pull_buffer.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace penstock {

namespace detail {

template <class In>
struct PulledSink : Stage<In, void> {
  std::size_t capacity;
  std::shared_ptr<PullBuffer<In>> buffer{};
  Waker waits_for_reader{};  // only while full, so that a deadlock upstream is still reported

  auto materialize(Materializer& /*materializer*/) {
    return buffer = std::make_shared<PullBuffer<In>>(capacity);
  }
  void start(Context& context) { buffer->set_waker(context.passive_waker()); }
  Ack ready(auto& next) {
    waits_for_reader = {};
    return heed(buffer->room(), next);
  }
  Ack push(In&& element, auto& next) { return heed(buffer->put(std::move(element)), next); }

  Ack heed(Ack answer, auto& next) {
    if (answer == Ack::pause) waits_for_reader = next.context().waker();
    return answer;
  }
};

/// A sink whose materialized value is a `Reader<In>` of its buffer and its future.
template <template <class> class Reader>
auto pulled_sink(const Label& label, Count capacity) {
  require(capacity.value > 0, "a stream that is pulled needs a buffer of at least one element");
  const auto connect = []<class In>(std::shared_ptr<PullBuffer<In>> buffer, const Future<void>& ending) {
    ending.on_ready([buffer](const Future<void>& ended) { buffer->close(ended); });
    return Reader<In>{std::move(buffer), ending};
  };
  return flow::make<PulledSink>(label, capacity.value).to(Blueprint{ResultPart{}}, connect);
}

}  // namespace detail

/// Reads a stream from any thread. Copies are the same queue. When the last one goes, the stream is
/// cancelled, once the pulls that wait have been served.
template <class T>
class SinkQueue {
 public:
  SinkQueue(std::shared_ptr<detail::PullBuffer<T>> buffer, const Future<void>& /*ending*/)
      : buffer_(buffer.get(), [buffer](detail::PullBuffer<T>* /*same*/) { buffer->abandon(); }) {}

  /// The next element; none once the stream has completed; or, after the elements that came before it,
  /// the stream's failure. Pulls are served in order, and up to 1,024 may wait.
  [[nodiscard]] Future<std::optional<T>> pull() const { return buffer_->pull(); }

  /// Cancels upstream, and drops what is buffered. Pulls end as `Cancelled` from now on.
  void cancel() const { buffer_->cancel(); }

 private:
  std::shared_ptr<detail::PullBuffer<T>> buffer_;
};

namespace sink {

struct PullOptions {
  Count buffer = 16;  ///< how many elements are read ahead
};

/// Keeps elements until they are pulled. Gives a `SinkQueue`.
///
///     (source::iota(1, 4) | sink::queue()).run(rt).pull()   // 1
///
/// Backpressures  when the buffer is full
/// Cancels        on `cancel()`, or when the queue is dropped
/// Holds          `buffer` elements, or fewer once they own 4 MiB
/// Pekko          Sink.queue
inline auto queue(PullOptions options = {}, Where where = Where::current()) {
  return detail::pulled_sink<SinkQueue>({"sink::queue", where}, options.buffer);
}

}  // namespace sink
}  // namespace penstock
