#pragma once

#include <penstock/core/channel/channel.hpp>
#include <penstock/core/channel/ring.hpp>
#include <penstock/core/protocol/edge.hpp>

#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

namespace penstock::detail {

/// What has become of the source of a `Feed`.
enum class FeedUse : unsigned char { not_yet_run, run, dropped };

/// What the two ends of a feed share, but for the elements. Once both have started it is an `Edge` if they
/// are in one island, and else a `Channel`. Until then the edge holds what is written, under a lock.
class FeedLine : public Listed<FeedLine> {
 public:
  static constexpr std::size_t window = 64;

  /// Says, before either end is built, that they will be in different runs.
  void span_runs() { foreign_ = true; }
  /// Has `token` put in `news` when the reader has gone. What a boundary right after the reader has not
  /// delivered by then counts as unread. Legal before the source has left the writer.
  void report_to(std::shared_ptr<Channel<void*>> news, void* token);
  /// Makes the reader's chain `is_punctual`, and that behind such a boundary. Legal at the same time.
  void vouch_for_time() { is_punctual_ = true; }

  void start_writing(const Context& context);
  PENSTOCK_INLINE Ack demand(bool unasked) {
    return is_local() ? edge_.demand(unasked) : demand_afar(unasked);
  }
  void close(const std::exception_ptr& error);
  void stop_writing();
  /// The mark follows the elements that it has been given.
  void give_mark(Mark mark);
  [[nodiscard]] std::exception_ptr cause();
  [[nodiscard]] FeedUse use() const { return use_; }
  /// Once the reader has gone: whether that was before it could be given anything.
  [[nodiscard]] bool declined() const { return !polled_ || (boundary_ && boundary_->declined()); }

  /// `boundary` follows the reader directly, or is null.
  void read_in(const Run& run, std::shared_ptr<Ring> boundary);
  void start_reading(Context& context);
  void stop_reading(const std::exception_ptr& why) noexcept;
  [[nodiscard]] Supply supply();

 protected:
  enum class Way : unsigned char { undecided, edge, channel };
  using Lock = std::unique_lock<BriefMutex>;

  explicit FeedLine(AnyEdge& edge) : edge_(edge) {}
  ~FeedLine() = default;

  [[nodiscard]] bool is_local() const { return way_.load(std::memory_order_acquire) == Way::edge; }
  /// Owns the mutex while the way is undecided.
  [[nodiscard]] Lock lock_if_undecided();
  /// Makes the channel, and moves into it what the edge holds.
  virtual std::shared_ptr<AnyChannel> make_channel() = 0;
  void report() noexcept;
  void pass_marks_from_channel(Context& reader) {
    if (channel_ && edge_.marks_.is_in_use()) edge_.marks_.pass_on(channel_->taken(), reader);
  }

  std::shared_ptr<AnyChannel> channel_;
  std::shared_ptr<Ring> boundary_;  // only with `report_to`
  const Context* writer_ = nullptr;
  bool polled_ = false;
  bool reader_wants_ = false;  // of the channel

 private:
  friend class FeedTicket;

  /// Returns false if the source has been run or dropped before.
  bool claim(FeedUse use);
  Ack demand_afar(bool unasked);
  void decide(bool local);

  AnyEdge& edge_;
  std::atomic<Way> way_{Way::undecided};
  std::atomic<FeedUse> use_{FeedUse::not_yet_run};
  bool foreign_ = false;  // the reader is in another run
  bool writer_gone_ = false;
  bool is_closed_ = false;  // the writer's own, as is the next
  LinkBase* marking_writer_ = nullptr;
  bool is_punctual_ = false;
  BriefMutex mutex_;
  std::atomic<unsigned> tickets_{1};
  std::shared_ptr<FeedLine> self_;  // while it has tickets
  const Run* writing_run_ = nullptr;
  const Run* reading_run_ = nullptr;
  const Island* first_island_ = nullptr;  // of the end that started first
  Context* reading_stage_ = nullptr;
  Waker wake_writer_;
  Waker wake_reader_;
  std::shared_ptr<Channel<void*>> news_;
  void* token_ = nullptr;
};

template <class T>
class FeedLineOf final : private Edge<T>, public FeedLine {
 public:
  FeedLineOf() : FeedLine(static_cast<AnyEdge&>(*this)) {}

  using FeedLine::cause;
  using FeedLine::close;
  using FeedLine::demand;
  using FeedLine::give_mark;
  using FeedLine::start_reading;
  using FeedLine::start_writing;
  using FeedLine::supply;

  /// Returns whether another is wanted.
  PENSTOCK_INLINE bool push(T&& element) {
    return is_local() ? this->give(std::move(element)) : push_afar(std::move(element));
  }

  /// The `ready` of the reader.
  Ack read(auto& next) {
    polled_ = true;
    if (const Lock lock = lock_if_undecided(); lock && !this->closed()) return Ack::pause;
    pass_marks_from_channel(next.context());
    const bool spent = channel_ ? channel().emit_elements(next) : this->emit_elements(next);
    pass_marks_from_channel(next.context());
    next.context().chain().note_first_offered();
    reader_wants_ = next.wants();
    if (!spent || (boundary_ && !boundary_->emptied())) return Ack::pause;
    return end_as_writer(channel_ ? *channel_->ending() : this->failure(), next);
  }

  /// Legal once the reader has gone, or in its island.
  Fifo<T> take_unread() {
    const Lock lock = lock_if_undecided();
    Fifo<T> unread;
    while (T* const element =
               boundary_ && boundary_->reader_gone() ? static_cast<T*>(boundary_->take_back()) : nullptr) {
      unread.push(std::move(*element));
      std::destroy_at(element);
    }
    Fifo<T> queued;
    if (channel_) channel().take_all(queued);
    while (!queued.empty()) unread.push(queued.pop());
    while (this->full()) unread.push(this->pop());
    return unread;
  }

 private:
  Channel<T>& channel() { return static_cast<Channel<T>&>(*channel_); }

  [[gnu::noinline]] bool push_afar(Passed<T> element) {
    const Lock lock = lock_if_undecided();
    if (!channel_) return this->give(std::move(element));
    return channel().push(std::move(element), *writer_) == Ack::more;
  }

  std::shared_ptr<AnyChannel> make_channel() override {
    auto made = std::make_shared<Channel<T>>("a substream", Bounds::of({}, window, sizeof(T)));
    while (this->full()) made->put(this->pop());
    return made;
  }
  void reader_refused() noexcept override { report(); }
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

}  // namespace penstock::detail
