#pragma once

#include <penstock/core/channel/ring_ends.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/future.hpp>
#include <penstock/core/support/spinning.hpp>
#include <penstock/core/waker.hpp>

#include <cstddef>
#include <mutex>
#include <optional>
#include <utility>

namespace penstock::detail {

/// The elements between a sink and the threads that pull them.
template <class T>
class PullBuffer {
 public:
  static constexpr std::size_t most_pulls = 1024;

  explicit PullBuffer(std::size_t capacity) : capacity_(capacity) {}

  // The sink's side.

  void set_waker(Waker waker) {
    const std::lock_guard lock{mutex_};
    std::swap(waker_, waker);
  }

  Ack room() {
    const std::lock_guard lock{mutex_};
    return answer();
  }

  Ack put(T&& element) {
    std::unique_lock lock{mutex_};
    if (pulls_.empty()) [[likely]] {
      if (cancelled_) return Ack::stop;
      bytes_ += weight_of(element);
      elements_.push(std::move(element));
      return answer();
    }
    const Pull oldest = pulls_.pop();
    lock.unlock();
    oldest.set(std::move(element));
    return room();
  }

  /// `ending` is the sink's own future, and is ready.
  void close(const Future<void>& ending) {
    std::unique_lock lock{mutex_};
    ending_ = ending;
    Fifo<Pull> unserved = std::move(pulls_);
    const Waker unused = std::move(waker_);
    lock.unlock();
    while (!unserved.empty()) end(unserved.pop(), ending.error());
  }

  // The readers' side.

  Future<std::optional<T>> pull() {
    const Pull pull;  // nobody has its future yet, so it may be settled under the lock
    const std::lock_guard lock{mutex_};
    if (cancelled_) {
      end(pull, std::make_exception_ptr(Cancelled{}));
    } else if (!elements_.empty()) {
      bytes_ -= weight_of(elements_.front());
      pull.set(std::move(elements_.front()));
      elements_.drop_front();
      if (elements_.size() <= capacity_ / 2) wake_if_full();
    } else if (ending_) {
      end(pull, ending_->error());
    } else if (pulls_.size() == most_pulls) {
      end(pull, std::make_exception_ptr(BufferOverflow{"too many pulls are waiting on one sink::queue"}));
    } else {
      pulls_.push(pull);
    }
    return pull.future();
  }

  /// Moves all that has come to `batch`, which must be empty.
  void take_all(Fifo<T>& batch) {
    const std::lock_guard lock{mutex_};
    std::swap(batch, elements_);
    bytes_ = 0;
    wake_if_full();
  }

  void cancel() {
    std::unique_lock lock{mutex_};
    cancelled_ = true;
    waker_.wake();
    const Fifo<T> dropped = std::move(elements_);
    Fifo<Pull> unserved = std::move(pulls_);
    lock.unlock();
    while (!unserved.empty()) end(unserved.pop(), std::make_exception_ptr(Cancelled{}));
  }

  /// No further pull can come: the sink stops once it has served those that wait.
  void abandon() {
    const std::lock_guard lock{mutex_};
    abandoned_ = true;
    waker_.wake();
  }

 private:
  using Pull = Promise<std::optional<T>>;

  static void end(const Pull& pull, const std::exception_ptr& error) {
    error ? pull.fail(error) : pull.set();
  }

  Ack answer() {
    if (cancelled_ || (abandoned_ && pulls_.empty())) return Ack::stop;
    full_ = elements_.size() >= capacity_ || bytes_ >= Ring::most_bytes;
    return full_ ? Ack::pause : Ack::more;
  }

  void wake_if_full() {
    if (std::exchange(full_, false)) waker_.wake();
  }

  BriefMutex mutex_;
  Fifo<T> elements_;
  Fifo<Pull> pulls_;  // waiting, so `elements_` is empty
  std::size_t capacity_;
  std::size_t bytes_ = 0;
  bool full_ = false;
  bool cancelled_ = false;
  bool abandoned_ = false;
  Waker waker_;
  std::optional<Future<void>> ending_;
};

}  // namespace penstock::detail
