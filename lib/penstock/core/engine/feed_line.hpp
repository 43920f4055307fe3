#pragma once

#include <penstock/core/ack.hpp>
#include <penstock/core/context.hpp>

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

  [[nodiscard]] bool is_local() const { return local_; }
  [[nodiscard]] std::unique_lock<std::mutex> lock() {
    return local_ ? std::unique_lock<std::mutex>{} : std::unique_lock{mutex_};
  }

  /// Says, before either end is built, that they will be in different runs.
  void span_runs() { foreign_ = true; }

  void start_writing(const Context& context);
  void close(const std::exception_ptr& error);
  void stop_writing();

  /// Returns false if the source has been run or dropped before.
  bool claim(FeedUse use);
  [[nodiscard]] FeedUse use() const { return use_; }
  void read_in(const Run& run);
  void start_reading(const Context& context);
  void stop_reading(const std::exception_ptr& why);

  // The rest is used under `lock`.

  Ack demand(std::size_t queued, bool unasked) {
    if (stopped_) return Ack::stop;
    const bool far = reader_.chain != nullptr && !local_;
    writer_waits_ = far ? queued >= window : queued != 0 || !(wanted_ || unasked);
    return writer_waits_ ? Ack::pause : Ack::more;
  }
  void reader_is_idle(bool wants) {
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
  bool closed = false;

 private:
  struct End {
    Chain* chain = nullptr;  // from its start to its end; followed only in its own island
    const Island* island = nullptr;
    Waker waker;
  };

  void wake(const End& end) const {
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
  std::mutex mutex_;
  const Run* writing_run_ = nullptr;
  const Run* reading_run_ = nullptr;
  End writer_;
  End reader_;
};

/// The right to read a feed, which the copies of its source share.
class FeedTicket {
 public:
  explicit FeedTicket(std::shared_ptr<FeedLine> line) : line_(std::move(line)) {}
  FeedTicket(const FeedTicket&) = delete;
  FeedTicket& operator=(const FeedTicket&) = delete;
  ~FeedTicket() {
    if (line_->claim(FeedUse::dropped)) line_->stop_reading(nullptr);
  }

  /// Throws the second time.
  [[nodiscard]] const std::shared_ptr<FeedLine>& redeem() const;

 private:
  std::shared_ptr<FeedLine> line_;
};

}  // namespace detail
}  // namespace penstock
