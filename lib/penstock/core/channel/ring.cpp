#include <penstock/core/channel/ring.hpp>

#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/scheduler/island.hpp>
#include <penstock/core/support/spinning.hpp>

#include <algorithm>
#include <new>

namespace penstock::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t segment_bytes = std::size_t{32} << 10U;
constexpr Duration window_worth = 200us;
// After this many fenced writes with the reader awake, one fence for all threads is the cheaper.
constexpr std::uint32_t fenced_writes_limit = 128;

}  // namespace

struct Ring::Segment {
  std::byte* slots;
  std::size_t capacity;
  std::uint64_t begin = 0;  // the count of elements before its first
  Segment* next = nullptr;

  [[nodiscard]] std::uint64_t end() const { return begin + capacity; }
};

Ring::Ring(const Layout& layout) : layout_(layout) {
  window_ = std::clamp<std::size_t>(buffer_bytes / layout_.size, 2, smallest_window);
}

Ring::~Ring() {
  const bool was_discarding = std::exchange(own_thread.discarding, true);
  while (oldest_ != nullptr) {
    const std::uint64_t end = std::min(oldest_->end(), write_count_);
    for (auto i = std::max(oldest_->begin, read_count_); i < end; ++i) {
      layout_.destroy(oldest_->slots + (i - oldest_->begin) * layout_.size);
    }
    free_segment(std::exchange(oldest_, oldest_->next));
  }
  own_thread.discarding = was_discarding;
}

void Ring::ask_for(std::size_t elements) {
  asked_for_ = true;
  fixed_ = elements != 0;
  if (fixed_) window_ = elements;
}

void Ring::start_writing(const Context& context) {
  writer_ = &context;
  writers_island_ = context.chain().island;
  // A playback runs its queries between their slices, and takes no count of that.
  may_unfence_ = context.engine().clock().as_event_clock() == nullptr;
  wake_writer_ = context.passive_waker();
  writer_started_ = true;
}

Ack Ring::book() {
  ledger_.book(write_count_);
  checkpoint_ = write_count_;
  return after_write();
}

Ack Ring::after_write() {
  if (reader_.load(std::memory_order_relaxed) != Reader::unfenced) wake_reader();
  return writable();
}

void Ring::wake_reader() {
  // An exchange must succeed even when nothing changes: it is the fence between the write and this look.
  fence_policy_.note_fenced_write();
  const bool unfence =
      ++fenced_writes_ % fenced_writes_limit == 0 && may_unfence_ && fence_policy_.allows_unfenced_writes();
  Reader seen = Reader::fenced;
  while (!reader_.compare_exchange_weak(
      seen, unfence && seen == Reader::fenced ? Reader::unfenced : Reader::fenced)) {
    if (seen == Reader::gone) return;
  }
  if (seen != Reader::parked) return;
  fenced_writes_ = 0;
  wake_reader_.wake();
}

Ack Ring::writable() {
  if (reader_ == Reader::gone) return Ack::stop;
  if (write_count_ < checkpoint_) return Ack::more;
  if (find_room()) return Ack::more;
  Reader seen = Reader::unfenced;
  reader_.compare_exchange_strong(seen, Reader::fenced);  // spares the reader its fence while we wait
  writer_parked_ = true;
  return find_room() ? Ack::more : Ack::pause;
}

bool Ring::find_room() {
  const std::uint64_t released = released_;
  const std::uint64_t used = write_count_ - released;
  const std::size_t window = window_.load(std::memory_order_relaxed);
  const bool too_heavy = ledger_.full(released);
  if (used >= window || (too_heavy && !fixed_)) return false;
  if (newest_ == nullptr || write_count_ == newest_->end()) add_segment();
  checkpoint_ = write_count_ + std::min<std::uint64_t>(window - used, newest_->end() - write_count_);

  return true;
}

void Ring::add_segment() {
  const std::size_t largest = std::max<std::size_t>(segment_bytes / layout_.size, 1);
  const std::size_t capacity = std::min(newest_ == nullptr ? 4 : newest_->capacity * 2, largest);
  Segment* segment = nullptr;
  // The reader has left a segment once it has released past its end, and past what it releases early.
  while (segment == nullptr && oldest_ != newest_ && released_ > oldest_->end() + 1) {
    segment = std::exchange(oldest_, oldest_->next);
    if (segment->capacity != capacity) free_segment(std::exchange(segment, nullptr));
  }
  if (segment == nullptr) {
    auto header = std::make_unique<Segment>(Segment{nullptr, capacity});
    header->slots =
        static_cast<std::byte*>(operator new(capacity* layout_.size, std::align_val_t{layout_.alignment}));
    segment = header.release();
  }
  segment->begin = write_count_;
  segment->next = nullptr;
  if (newest_ == nullptr) {
    oldest_ = first_segment_ = segment;
  } else {
    newest_->next = segment;
  }
  newest_ = segment;
  write_at_ = segment->slots;
}

void Ring::free_segment(Segment* segment) const {
  operator delete(segment->slots, std::align_val_t{layout_.alignment});
  delete segment;
}

void Ring::add_mark(Mark mark) {
  marks_.add(write_count_, std::move(mark));
  if (reader_gone()) return marks_.drop_all(stop_cause_);
  if (reader_started_) wake_reader_.wake();
}

void Ring::make_room() {
  if (newest_ == nullptr || write_count_ == newest_->end()) add_segment();
}

void Ring::for_each_unread(const std::function<void(const void*)>& f) const {
  for (const Segment* segment = oldest_; segment != nullptr; segment = segment->next) {
    for (auto i = std::max(segment->begin, read_count_); i < std::min(segment->end(), write_count_); ++i) {
      f(segment->slots + (i - segment->begin) * layout_.size);
    }
  }
}

void Ring::pass_drain_to(Chain& chain) {
  if (reader_started_) chain.drain = chain.drain.within(drain_);
}

bool Ring::emptied() {
  writer_parked_ = true;
  return released_ == write_count_ || reader_gone();
}

void* Ring::take_back() {
  if (read_count_ == write_count_) return nullptr;
  Segment* segment = oldest_;
  while (segment->end() <= read_count_) segment = segment->next;
  return segment->slots + (read_count_++ - segment->begin) * layout_.size;
}

Supply Ring::supply() const {
  return {writer_started_ && !closed_ ? writer_ : nullptr, reader_ == Reader::parked};
}

void Ring::close(const std::exception_ptr& error) {
  if (closed_) return;
  failure_ = error;
  closed_ = true;
  if (reader_started_) wake_reader_.wake();
}

void Ring::start_reading(const Context& context) {
  wake_reader_ = context.passive_waker();
  if (is_punctual_) context.chain().make_punctual();
  drain_ = context.drain().within(context.chain().effective_drain());
  reader_started_ = true;
}

bool Ring::drained() { return closed_ && written_.load(std::memory_order_acquire) == read_count_; }

Ring::Batch Ring::readable(const Context& context) {
  if (read_count_ == known_written_ && !look_for_elements(context)) return {};
  if (!fixed_ && busy_since_ == TimePoint::min()) busy_since_ = context.engine().clock().now();
  if (reading_ == nullptr) reading_ = first_segment_;
  if (read_count_ == reading_->end()) reading_ = reading_->next;
  // The writer gets its room back in quarters. In the smallest windows it gets the place of the
  // element being read as well, so that even a window of one lets both sides work at once.
  const std::size_t quarter = window_.load(std::memory_order_relaxed) / 4;
  if (quarter <= 1) release(read_count_ + 1);
  const std::uint64_t count = std::min(known_written_, reading_->end()) - read_count_;
  return {reading_->slots + (read_count_ - reading_->begin) * layout_.size,
          std::min<std::size_t>(count, std::max<std::size_t>(quarter, 1))};
}

bool Ring::look_for_elements(const Context& context) {
  const auto look = [this] {
    known_written_ = written_.load(std::memory_order_acquire);
    last_find_ = known_written_ - read_count_;
    return last_find_ != 0;
  };
  // Each look takes a cache line from the writer, and a park costs it a wake. So a reader that is
  // on the writer's heels lets it get ahead, unless another actor could use the thread.
  const Executor& executor = context.engine().executor();
  const std::uint64_t found_before = last_find_;
  if (found_before == 0 || found_before >= window_.load(std::memory_order_relaxed) / 8) {
    if (look()) return true;
  }
  stop_the_clock(context);
  for (int tries = 0;
       found_before != 0 && !context.time_runs_out() && tries < 3 && !closed_ && !executor.has_backlog();
       ++tries) {
    spin_for(found_before > 32 ? 2us : 500ns);
    if (look()) return true;
  }
  return look() || (!closed_ && park_reader() && look());
}

// The writer stores an element and then looks whether the reader has parked; the reader parks and
// then looks for an element. One of them must see the other, which takes a fence on both sides.
// Returns whether there may be elements after all.
bool Ring::park_reader() {
  const Reader before = reader_.exchange(Reader::parked);
  if (before == Reader::unfenced && !writers_island_->is_between_slices()) fence_policy_.fence();
  if (written_.load(std::memory_order_acquire) == read_count_) return false;
  Reader parked = Reader::parked;  // unless the writer has moved it on, perhaps as far as `unfenced`
  reader_.compare_exchange_strong(parked, Reader::fenced);
  return true;
}

void Ring::consumed(std::size_t count, const Context& context) {
  read_count_ += count;

  if (!fixed_ && read_count_ - resized_at_ >= window_.load(std::memory_order_relaxed)) resize_window(context);
  release(read_count_);
}

void Ring::release(std::uint64_t count) {
  released_ = count;
  if (writer_parked_ && writer_parked_.exchange(false)) wake_writer_.wake();
}

void Ring::stop_the_clock(const Context& context) {
  if (busy_since_ != TimePoint::min())
    busy_ += context.engine().clock().now() - std::exchange(busy_since_, TimePoint::min());
}

void Ring::resize_window(const Context& context) {
  stop_the_clock(context);
  const auto elements = static_cast<std::int64_t>(read_count_ - std::exchange(resized_at_, read_count_));
  const auto fitting =
      static_cast<std::size_t>(window_worth * elements / std::max(std::exchange(busy_, {}), 1ns));
  const std::size_t window = window_.load(std::memory_order_relaxed);
  const std::size_t largest = std::clamp<std::size_t>(buffer_bytes / layout_.size, 2, largest_window);
  const std::size_t wanted = std::min(std::max(std::min(fitting, window * 8), smallest_window), largest);
  if (wanted != window) window_.store(wanted, std::memory_order_relaxed);
}

void Ring::stop(const std::exception_ptr& cause) {
  if (reader_ == Reader::gone) return;
  stop_cause_ = cause;
  reader_ = Reader::gone;
  marks_.drop_all(cause);
  if (writer_started_) wake_writer_.wake();
}

}  // namespace penstock::detail
