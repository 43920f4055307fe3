#pragma once

#include <penstock/core/channel/any_channel.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/stage.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace penstock::detail {

/// The way from one thread to another: a bounded queue, and the ending that follows its elements. Its
/// writers are threads or one stage, and so are its readers. It lives in a `shared_ptr`.
///
/// A stage that reads it waits for the outside only while it is open and empty, and one that writes only
/// while it is full.
template <Element T>
class Channel final : public AnyChannel {
 public:
  /// `name` is a literal, for messages. Only one that backpressures can be bounded in bytes.
  Channel(const char* name, Bounds bounds, Overflow overflow = Overflow::backpressure)
      : AnyChannel(name, bounds, overflow) {}
  ~Channel() override { stop(nullptr); }

  // For threads that write.
  /// Ready at once, unless it is full and backpressures: then when there is room.
  Future<Offer> offer(T&& element) {
    Lock lock{mutex_};
    if (const std::optional<Offer> answer = admit(lock, element)) return answered(*answer);
    if (waiting_ == most_waiting || bytes_waiting_ >= waiting_bytes) return refuse_to_wait(lock);
    const auto wait = std::allocate_shared<WaitingOffer>(Recycling<char>{}, std::move(element));
    wait->answer.produced_by(wait);
    begin_wait(wait);
    return wait->answer.future();
  }

  /// As `offer`, but an element that would have to wait is `dropped`.
  Offer try_offer(T&& element) {
    Lock lock{mutex_};
    const std::optional<Offer> answer = admit(lock, element);
    if (!answer) ++dropped_;
    return answer.value_or(Offer::dropped);
  }

  /// Adds an element whatever the bounds, for a writer that has bounds of its own.
  void put(T&& element) {
    Lock lock{mutex_};
    if (!closed_) append(lock, std::move(element));
  }

  /// For a stage that writes, after `room` has answered `more`. Answers as that does.
  Ack push(T&& element, const Context& context) {
    Lock lock{mutex_};
    if (pulled_ && !waits_.empty()) [[unlikely]] {
      const std::shared_ptr<Wait> pull = end_wait(*waits_.oldest());
      lock.unlock();
      static_cast<WaitingPull&>(*pull).answer.set(std::move(element));
      return room(context);
    }
    store(std::move(element));
    const Waker reader = size_++ == 0 ? reader_.take() : Waker{};
    const Ack answer = room_for_writer(context);
    lock.unlock();
    reader.wake();
    return answer;
  }

  // For a stage that reads.
  /// The oldest element, if there is one and `wanted(element)`. If there is none, the stage is woken when
  /// there is, or when the channel closes.
  std::optional<T> take(const Context& context, auto wanted) {
    Lock lock{mutex_};
    if (size_ != 0 && wanted(std::as_const(elements_.front()))) return pop(lock);
    if (!closed_ && !stopped_) reader_.stand_by(context, size_ == 0 && crosses_runs_);
    return std::nullopt;
  }

  /// After `take` has found nothing: the stage is woken all the same, but its run may count as deadlocked.
  void wait_passively(const Context& context) {
    const Lock lock{mutex_};
    if (size_ == 0 && !closed_ && !stopped_) reader_.stand_by(context, false);
  }

  /// Emits what has come, as far as there is demand and time. Returns whether only the ending is left.
  bool emit_elements(auto& next) {
    while (std::optional<T> element = take(next.context(), [&](const T& /*any*/) { return next.wants(); })) {
      if (next.push(std::move(*element)) == Ack::stop || !next.context().keep_going()) return false;
    }
    return drained();
  }
  /// The same, and then the ending.
  Ack emit(auto& next) { return emit_elements(next) ? next.fail(failure_) : Ack::pause; }

  /// Whether it has closed, and all has been read.
  [[nodiscard]] bool drained() {
    const Lock lock{mutex_};
    return ended();
  }

  // For threads that read.
  /// The next element; none once it has completed; or its failure.
  Future<std::optional<T>> pull() {
    const Promise<std::optional<T>> answer;
    Lock lock{mutex_};
    pulled_ = true;
    if (size_ != 0 && !stopped_) {
      answer.set(pop(lock));
    } else if (closed_ || stopped_) {
      WaitingPull{answer}.give_up(read_ending());
    } else if (waiting_ == most_waiting) {
      answer.fail(failure<BufferOverflow>("too many pulls are waiting on one sink::queue"));
    } else {
      const auto wait = std::allocate_shared<WaitingPull>(Recycling<char>{}, answer);
      answer.produced_by(wait);
      begin_wait(wait);
    }
    return answer.future();
  }

  /// Moves all that has come to `batch`, which is empty. For a channel in which no offer waits.
  void take_all(Fifo<T>& batch) {
    Lock lock{mutex_};
    std::swap(batch, elements_);
    taken_ += std::exchange(size_, 0);
    removed(lock);
  }

  /// `stop`, and what is unread is destroyed.
  void discard(const std::exception_ptr& cause) noexcept {
    stop(cause);
    Fifo<T> unread;
    take_all(unread);
  }

 private:
  struct WaitingOffer final : Wait {
    explicit WaitingOffer(T&& offered) : element(std::move(offered)) {
      bytes = sizeof(T) + Scale{}.weigh(element);
    }
    void give_up(const std::exception_ptr& /*error*/) noexcept override { answer.set(Offer::closed); }
    void withdrawn(const std::exception_ptr& cancelled) noexcept override { answer.fail(cancelled); }

    T element;
    Promise<Offer> answer;
  };

  struct WaitingPull final : Wait {
    explicit WaitingPull(Promise<std::optional<T>> own) : answer(std::move(own)) {}
    void give_up(const std::exception_ptr& error) noexcept override {
      error ? answer.fail(error) : answer.set();
    }
    void withdrawn(const std::exception_ptr& cancelled) noexcept override { answer.fail(cancelled); }

    Promise<std::optional<T>> answer;
  };

  // These are called under the lock, and those that are given it may release it.
  /// Takes the element or leaves it. Gives no answer, and keeps the lock, if it would have to wait.
  std::optional<Offer> admit(Lock& lock, T& element) {
    if (closed_ || stopped_) return Offer::closed;
    if (full() || !waits_.empty()) {
      if (overflow_ == Overflow::backpressure) return std::nullopt;
      if (overflow_ == Overflow::fail) {
        close(lock, overflow_of(name_, size_));
        return Offer::failed;
      }
      if (!make_room(elements_, overflow_)) {
        ++dropped_;
        return Offer::dropped;
      }
      dropped_ += std::exchange(size_, elements_.size()) - elements_.size();
    }
    append(lock, std::move(element));
    return Offer::accepted;
  }

  void append(Lock& lock, T&& element) {
    store(std::move(element));
    added(lock);
  }

  void store(T&& element) {
    elements_.push(std::move(element));
    if (bounds_.in_bytes && ledger_.add(elements_.back())) ledger_.book(taken_ + elements_.size());
  }

  /// An offer that waits takes the place of the element, unless the others still weigh too much.
  std::optional<T> pop(Lock& lock) {
    std::optional<T> element{std::in_place, std::move(elements_.front())};
    elements_.drop_front();
    ++taken_;
    --size_;
    if (waits_.empty() || full()) [[likely]] {
      removed(lock);
      return element;
    }
    const std::shared_ptr<Wait> wait = end_wait(*waits_.oldest());
    auto& admitted = static_cast<WaitingOffer&>(*wait);
    store(std::move(admitted.element));
    ++size_;
    lock.unlock();
    admitted.answer.set(Offer::accepted);
    return element;
  }

  Fifo<T> elements_;
};

/// The base of a source that emits the elements of a channel. At shutdown the channel takes no more.
template <class T>
class FromChannel : public Stage<void, T> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;
  static constexpr bool accepts = true;
  static constexpr bool stateless = true;

  explicit FromChannel(std::shared_ptr<Channel<T>> channel) : channel_(std::move(channel)) {}
  FromChannel(FromChannel&&) noexcept = default;
  // Not `end`, which a stage that never started is not told.
  ~FromChannel() {
    if (channel_) channel_->discard(nullptr);
  }

  Ack ready(auto& next) {
    if (next.context().stops_accepting()) channel_->turn_away();
    return channel_->emit(next);
  }

 protected:
  std::shared_ptr<Channel<T>> channel_;
};

}  // namespace penstock::detail
