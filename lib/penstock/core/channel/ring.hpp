#pragma once

#include <penstock/core/ack.hpp>
#include <penstock/core/channel/ledger.hpp>
#include <penstock/core/context.hpp>
#include <penstock/core/marks/mark_queue.hpp>
#include <penstock/core/protocol/link_state.hpp>
#include <penstock/core/support/fence.hpp>
#include <penstock/core/support/inline.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <typeinfo>

namespace penstock::detail {

/// The channel of a boundary, which has one writer and one reader and so needs no lock. It knows only the
/// layout of its elements. Its storage is a list of segments that the writer extends and reuses, so a window
/// can change while both sides run, and an idle boundary holds next to nothing.
class Ring {
 public:
  struct Layout {
    const std::type_info* type;
    std::size_t size;
    std::size_t alignment;
    void (*destroy)(void*);
  };

  /// Elements that lie side by side, ready to be read.
  struct Batch {
    void* first = nullptr;
    std::size_t count = 0;
  };

  static constexpr std::size_t smallest_window = 16;
  static constexpr std::size_t largest_window = 65536;

  explicit Ring(const Layout& layout);
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  /// Fixes the window at `elements`; 0 lets it size itself. Legal before either side has started.
  void ask_for(std::size_t elements);
  /// Makes the reader's chain `is_punctual`. Legal at the same time.
  void vouch_for_time() { is_punctual_ = true; }
  [[nodiscard]] bool was_asked_for() const { return asked_for_; }
  [[nodiscard]] bool carries(const std::type_info& type) const { return *layout_.type == type; }

  // For any thread.
  [[nodiscard]] std::uint64_t written() const { return written_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t released() const { return released_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t window() const { return window_.load(std::memory_order_relaxed); }

  // The writer's side.
  void start_writing(const Context& context);
  /// `more` if one element may be written; `stop` if the reader has gone.
  Ack writable();

  /// Moves `element` in, after `writable` has answered `more`, and answers as that does.
  template <class T>
  PENSTOCK_INLINE Ack write(T&& element) {
    const bool is_time_to_book = ledger_.add(element);
    std::construct_at(reinterpret_cast<T*>(write_at_), std::forward<T>(element));
    write_at_ += sizeof(T);
    const std::uint64_t count = ++write_count_;
    written_.store(count, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);  // see `park_reader`
    if (is_time_to_book) return book();
    if (count == checkpoint_ || reader_.load(std::memory_order_relaxed) != Reader::unfenced) [[unlikely]] {
      return after_write();
    }
    return Ack::more;
  }
  void add_mark(Mark mark);
  /// Makes room for one element before either side has started, whatever the window.
  void make_room();
  /// Has shutdown treat the writer's sources as it would if they were in the reader's chain.
  void pass_drain_to(Chain& chain);
  /// Whether all has been read, or the reader has gone. If not, the writer is woken as it reads.
  [[nodiscard]] bool emptied();
  /// Once the reader has gone: the oldest element that it left, which the caller destroys; null if there is
  /// none.
  [[nodiscard]] void* take_back();
  [[nodiscard]] bool reader_gone() const { return reader_ == Reader::gone; }
  /// Once the reader has gone: whether it went before it was ever polled.
  [[nodiscard]] bool declined() const { return !polled_; }
  void close(const std::exception_ptr& error);
  [[nodiscard]] const std::exception_ptr& stop_cause() const { return stop_cause_; }

  // The reader's side.
  void start_reading(const Context& context);
  /// Passes on the marks that follow no unread element.
  void pass_marks_on(Context& context) { marks_.pass_on(read_count_, context); }
  /// While both sides stand still.
  void for_each_unread(const std::function<void(const void*)>& f) const;
  [[nodiscard]] bool has_been_read() const { return read_count_ != 0; }
  void note_polled() { polled_ = true; }
  [[nodiscard]] Supply supply() const;
  /// The next elements. With none, the reader will be woken when there are.
  Batch readable(const Context& context);
  /// Frees `count` elements, which the reader has destroyed.
  void consumed(std::size_t count, const Context& context);
  /// Whether the writer has closed and all is read. If not yet, the reader is woken when it closes.
  [[nodiscard]] bool drained();
  [[nodiscard]] const std::exception_ptr& failure() const { return failure_; }
  /// The reader leaves for a reason that says nothing about its pace.
  void stop_the_clock(const Context& context);
  void stop(const std::exception_ptr& cause);

 private:
  struct Segment;

  enum class Reader : std::uint32_t {
    unfenced,  // awake, and it pays for the fence if it parks
    fenced,    // awake, and the writer pays for a fence with each element
    parked,
    gone,
  };

  Ack book();
  Ack after_write();
  bool find_room();
  void add_segment();
  void free_segment(Segment* segment) const;
  void wake_reader();

  bool look_for_elements(const Context& context);
  bool park_reader();
  void release(std::uint64_t count);
  void resize_window(const Context& context);

  Layout layout_;
  bool asked_for_ = false;
  bool fixed_ = false;
  bool is_punctual_ = false;
  const Context* writer_ = nullptr;

  Drain drain_;  // the reader's
  Waker wake_writer_;
  Waker wake_reader_;
  std::exception_ptr failure_;
  std::exception_ptr stop_cause_;
  MarkQueue marks_;

  // The writer's own.
  alignas(64) std::byte* write_at_ = nullptr;
  std::uint64_t write_count_ = 0;
  std::uint64_t checkpoint_ = 0;  // the count at which the window or the segment is full

  Segment* oldest_ = nullptr;
  Segment* newest_ = nullptr;
  std::uint32_t fenced_writes_ = 0;
  bool may_unfence_ = true;
  Ledger ledger_;

  // Written with each element.
  alignas(64) std::atomic<std::uint64_t> written_{0};

  // Read with each element, and seldom written.
  alignas(64) std::atomic<Reader> reader_{Reader::fenced};
  std::atomic<bool> writer_started_{false};
  std::atomic<bool> reader_started_{false};
  std::atomic<bool> writer_parked_{false};
  std::atomic<bool> closed_{false};
  std::atomic<std::size_t> window_{smallest_window};
  Island* writers_island_ = nullptr;  // which `wake_writer_` keeps alive
  FencePolicy fence_policy_;

  // Written with each batch.
  alignas(64) std::atomic<std::uint64_t> released_{0};

  // The reader's own.
  alignas(64) Segment* reading_ = nullptr;
  Segment* first_segment_ = nullptr;
  std::uint64_t read_count_ = 0;
  std::uint64_t known_written_ = 0;
  std::uint64_t last_find_ = 0;  // how many new elements the last look found
  std::uint64_t resized_at_ = 0;
  bool polled_ = false;
  Duration busy_{};
  TimePoint busy_since_ = TimePoint::min();
};

}  // namespace penstock::detail
