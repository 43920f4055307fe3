#pragma once

#include <penstock/core/ack.hpp>
#include <penstock/core/context.hpp>
#include <penstock/core/support/inline.hpp>

#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

namespace penstock {

/// What has become of the source of a `Feed`.
enum class FeedUse : unsigned char { not_yet_run, run, dropped };

namespace detail {

/// What the two ends of a feed share, but for the elements. Once both have started in one island
/// it is local: they take no lock, and wake each other's chains directly.
class FeedLine {
 public:
  static constexpr std::size_t window = 64;

  /// Holds the mutex, unless the line is local.
  class Lock {
   public:
    PENSTOCK_INLINE explicit Lock(FeedLine& line) : mutex_(line.local_ ? nullptr : &line.mutex_) {
      if (mutex_ != nullptr) mutex_->lock();
    }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    PENSTOCK_INLINE ~Lock() { release(); }

    PENSTOCK_INLINE void release() {
      if (mutex_ != nullptr) mutex_->unlock();
      mutex_ = nullptr;
    }

   private:
    std::mutex* mutex_;
  };

  [[nodiscard]] bool is_local() const { return local_; }

  /// Says, before either end is built, that they will be in different runs.
  void span_runs() { foreign_ = true; }

  void start_writing(const Context& context);
  void close(const std::exception_ptr& error);
  void stop_writing();

  [[nodiscard]] FeedUse use() const { return use_; }
  void read_in(const Run& run);
  void start_reading(const Context& context);
  void stop_reading(const std::exception_ptr& why);

  // The rest is used under a `Lock`.

  PENSTOCK_INLINE Ack demand(bool unasked) {
    if (stopped_) return Ack::stop;
    const bool far = reader_.chain != nullptr && !local_;
    writer_waits_ = far ? queued >= window : queued != 0 || !(wanted_ || unasked);
    return writer_waits_ ? Ack::pause : Ack::more;
  }
  PENSTOCK_INLINE void reader_is_idle(bool wants) {
    const bool has_news = std::exchange(written_, false) || wants != wanted_;
    wanted_ = wants;
    if (has_news && std::exchange(writer_waits_, false)) wake(writer_);
  }
  void wake_reader() {
    written_ = true;
    wake(reader_);
  }

  std::exception_ptr failure;  // for the reader
  std::exception_ptr cause;    // for the writer
  std::size_t queued = 0;
  bool closed = false;

 private:
  friend class FeedTicket;

  struct End {
    Chain* chain = nullptr;  // from its start to its end; followed only in its own island
    const Island* island = nullptr;
    Waker waker;
  };

  /// Returns false if the source has been run or dropped before.
  bool claim(FeedUse use);
  PENSTOCK_INLINE void wake(const End& end) const {
    if (!local_) return end.waker.wake();
    if (end.chain != nullptr) end.chain->wake();
  }

  bool local_ = false;  // written only if both ends are in one island
  bool wanted_ = false;
  bool written_ = false;
  bool writer_waits_ = false;
  bool stopped_ = false;
  bool foreign_ = false;  // the reader is in another run
  std::atomic<FeedUse> use_{FeedUse::not_yet_run};
  std::atomic<unsigned> tickets_{1};
  std::shared_ptr<FeedLine> self_;  // while it has tickets
  std::mutex mutex_;
  const Run* writing_run_ = nullptr;
  const Run* reading_run_ = nullptr;
  End writer_;
  End reader_;
};

/// The right to read a feed, which the copies of its source share. A line is given only one.
class FeedTicket {
 public:
  explicit FeedTicket(std::shared_ptr<FeedLine> line) : line_(line.get()) { line_->self_ = std::move(line); }
  FeedTicket(const FeedTicket& other) noexcept : line_(other.line_) {
    if (line_ != nullptr) line_->tickets_.fetch_add(1, std::memory_order_relaxed);
  }
  FeedTicket(FeedTicket&& other) noexcept : line_(std::exchange(other.line_, nullptr)) {}
  FeedTicket& operator=(const FeedTicket& from) noexcept { return *this = FeedTicket(from); }
  FeedTicket& operator=(FeedTicket&& from) noexcept {
    FeedTicket other(std::move(from));
    std::swap(line_, other.line_);
    return *this;
  }
  ~FeedTicket() {
    if (line_ != nullptr) give_up();
  }

  /// Throws the second time.
  [[nodiscard]] std::shared_ptr<FeedLine> redeem() const;

 private:
  void give_up() noexcept;

  FeedLine* line_;
};

}  // namespace detail
}  // namespace penstock
