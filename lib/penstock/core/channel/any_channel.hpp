#pragma once

#include <penstock/core/channel/bounds.hpp>
#include <penstock/core/channel/ledger.hpp>
#include <penstock/core/context.hpp>
#include <penstock/core/future.hpp>
#include <penstock/core/offer.hpp>
#include <penstock/core/overflow.hpp>

#include <exception>
#include <memory>
#include <mutex>
#include <optional>

namespace penstock::detail {

/// Where a stage waits for the other end of a channel. Its owner locks it.
class Waiter {
 public:
  /// For each time that the stage is polled. While it waits for the `outside`, its run is not deadlocked.
  void stand_by(const Context& context, bool outside) {
    if (waker_ && outside == outside_) return;
    waker_ = outside ? context.waker() : context.passive_waker();
    outside_ = outside;
  }
  /// The waker, to be used once the lock is free. It is empty if the stage has been woken already.
  [[nodiscard]] Waker take() { return std::move(waker_); }

 private:
  Waker waker_;
  bool outside_ = false;
};

/// A `Channel`, as far as it does not depend on the type of its elements.
class AnyChannel : public std::enable_shared_from_this<AnyChannel> {
 public:
  /// How many offers may wait at once, and how many pulls. Offers also weigh at most `waiting_bytes`.
  static constexpr std::size_t most_waiting = 1024;
  static constexpr std::size_t waiting_bytes = 8 * buffer_bytes;

  AnyChannel(const AnyChannel&) = delete;
  AnyChannel& operator=(const AnyChannel&) = delete;

  /// Says that both ends are stages of one run, so that neither waits for the outside.
  void keep_within_a_run();

  // For writers.
  /// Takes no more. The reader gets what it has and what waits to enter, and then `error`, or completion if
  /// that is null. The first call counts. `unread` is told when a pull gets the error.
  void close(const std::exception_ptr& error, std::shared_ptr<UnreadFailure> unread = nullptr) noexcept;
  /// Whether a stage may `push`; `stop` if the reader has gone. The stage is woken when that changes.
  Ack room(const Context& context);
  /// Why the reader has gone; null if nothing went wrong.
  [[nodiscard]] std::exception_ptr cause();
  /// Has the stage of one end polled again.
  void wake_writer() { wake(writer_); }
  void wake_reader() { wake(reader_); }

  // For readers.
  /// Has a stage polled once there is something to take.
  void await(const Context& context);
  /// Completes after what it has, and answers the offers that wait with `closed`.
  void turn_away() noexcept;
  /// The reader has gone, for `cause` or for no fault. What is unread stays for `take_all`.
  void stop(const std::exception_ptr& cause) noexcept;
  /// No further pull can come: the writer is stopped once it has served those that wait.
  void stop_after_pulls();
  /// How many elements have been taken out, and how many put in.
  [[nodiscard]] std::uint64_t taken();
  [[nodiscard]] std::uint64_t written();
  [[nodiscard]] bool is_stopped();
  /// How many elements have been dropped, whether new or already accepted.
  [[nodiscard]] std::size_t dropped();
  /// What it was closed with, if it has been.
  [[nodiscard]] std::optional<std::exception_ptr> ending();

 protected:
  using Lock = std::unique_lock<BriefMutex>;

  /// An offer or a pull that waits. Cancelling its future withdraws it.
  class Wait : public Producer, public Listed<Wait> {
   public:
    void cancel() final;
    /// Settles its future, as the channel has ended with `error`.
    virtual void give_up(const std::exception_ptr& error) noexcept = 0;
    virtual void withdrawn(const std::exception_ptr& cancelled) noexcept = 0;

    std::size_t bytes = 0;

   protected:
    ~Wait() = default;

   private:
    friend AnyChannel;
    std::weak_ptr<AnyChannel> channel_;
    std::shared_ptr<Wait> self_;  // while it waits
  };

  AnyChannel(const char* name, Bounds bounds, Overflow overflow);
  virtual ~AnyChannel() = default;

  /// A shared future, so that a prompt answer allocates nothing.
  static const Future<Offer>& answered(Offer answer);

  // These are called under the lock, and those that are given it release it.
  [[nodiscard]] bool full() {
    return size_ >= bounds_.elements || (bounds_.in_bytes && ledger_.full(taken_));
  }
  [[nodiscard]] bool ended() const { return closed_ && size_ == 0 && waits_.empty(); }
  Ack room_for_writer(const Context& context);
  void added(Lock& lock);
  void removed(Lock& lock);
  void close(Lock& lock, const std::exception_ptr& error) noexcept;

  /// Answers an offer when too many wait. Its producer may not look at the answer, so the first is logged.
  const Future<Offer>& refuse_to_wait(Lock& lock);
  void begin_wait(std::shared_ptr<Wait> wait);
  std::shared_ptr<Wait> end_wait(Wait& wait);
  /// What a pull gets once all is read.
  std::exception_ptr read_ending() const;

  BriefMutex mutex_;
  bool closed_ = false;
  bool stopped_ = false;
  bool pulled_ = false;  // those that wait are pulls, not offers
  bool last_pulls_ = false;
  bool writer_waits_ = false;  // for room
  bool crosses_runs_ = true;
  bool has_refused_ = false;
  const Overflow overflow_;
  const Bounds bounds_;
  const char* const name_;
  std::size_t size_ = 0;
  std::uint64_t taken_ = 0;
  std::size_t dropped_ = 0;
  Waiter reader_;
  Waiter writer_;
  IntrusiveList<Wait> waits_;  // offers only while it is full, and pulls only while it is empty
  std::size_t waiting_ = 0;
  std::size_t bytes_waiting_ = 0;
  Ledger ledger_;
  std::exception_ptr failure_;  // for the reader
  std::exception_ptr cause_;    // for the writer
  std::shared_ptr<UnreadFailure> unread_;

 private:
  void wake(Waiter& waiter);
  void give_up_waits(Lock& lock) noexcept;
};

/// A second way to `target`, for the handles of those that write to it or read it. When its last copy has
/// gone, `gone(*target)` is called.
template <class T, class F>
std::shared_ptr<T> handle_to(std::shared_ptr<T> target, F gone) {
  T* const address = target.get();
  return {address,
          [kept = std::move(target), gone](T* /*same*/) mutable { gone(*std::exchange(kept, nullptr)); }};
}

}  // namespace penstock::detail
