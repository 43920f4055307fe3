#pragma once

#include <penstock/core/scheduler/waiting.hpp>
#include <penstock/core/support/spinning.hpp>
#include <penstock/sink/queue.hpp>

#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <utility>

namespace penstock {

/// A running stream as an input range, for one thread that is not a stage's. Destroying it cancels the
/// run, and waits until none of the run's user code is running.
template <class T>
class StreamRange {
 public:
  class Iterator {
   public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(StreamRange& range) : range_(&range) {}

    T& operator*() const {
      range_->has_element();
      return range_->batch_.front();
    }
    // Stepping does not wait, so `views::take(n)` never waits for element n + 1.
    Iterator& operator++() {
      if (range_->has_element()) range_->batch_.drop_front();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !range_->has_element(); }

   private:
    StreamRange* range_;
  };

  StreamRange(std::shared_ptr<detail::Channel<T>> channel, Future<void> ending)
      : channel_(std::move(channel)), ending_(std::move(ending)) {}
  StreamRange(StreamRange&&) noexcept = default;
  StreamRange& operator=(StreamRange other) noexcept {
    std::swap(channel_, other.channel_);
    std::swap(ending_, other.ending_);
    std::swap(batch_, other.batch_);
    return *this;
  }
  ~StreamRange() {
    if (!channel_) return;
    ending_.cancel();
    if (current_actor() == 0) static_cast<void>(ending_.wait_for(Duration::max()));
  }

  Iterator begin() { return Iterator{*this}; }
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

 private:
  bool has_element() { return !batch_.empty() || refill(); }

  [[gnu::noinline]] bool refill() {
    // A reader that is faster than its stream would contend with it for each element.
    for (int i = 0; i < 64; ++i) detail::relax();
    channel_->take_all(batch_);
    if (batch_.empty()) {
      if (std::optional<T> element = channel_->pull().get()) batch_.push(std::move(*element));
    }
    return !batch_.empty();
  }

  std::shared_ptr<detail::Channel<T>> channel_;
  Future<void> ending_;
  Fifo<T> batch_;
};

struct AsRangeOptions {
  /// How many elements are handed over at once, at most; by default 4,096, or fewer once they own 4 MiB.
  std::optional<Count> buffer{};
};

/// Runs `source` and gives its elements as a range, for a range-for or a view. The loop waits for each
/// element, the stream's failure is thrown after the elements before it, and leaving the loop cancels.
///
///     [&] {
///       int sum = 0;
///       for (const int x : as_range(rt, source::iota(1, 4))) sum += x;
///       return sum;
///     }()   // 6
///
/// Backpressures  when the buffer is full
/// Cancels        when the range is destroyed
/// Holds          twice `buffer` elements
/// Rx             blockingIterable
template <PlainSource Src>
StreamRange<ElementOf<Src>> as_range(Engine& engine, const Src& source, AsRangeOptions options = {},
                                     Where where = Where::current()) {
  detail::refuse_to_wait_in_a_stage("the elements of a range");
  return (source | detail::pulled_sink<StreamRange>({"as_range", where}, options.buffer, 4096)).run(engine);
}

}  // namespace penstock
