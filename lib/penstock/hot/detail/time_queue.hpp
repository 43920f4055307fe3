#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/support/inline.hpp>
#include <penstock/hot/detail/time_buckets.hpp>

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace penstock::detail {

/// Keeps values in place while their tickets are being sorted.
template <class T>
class Cloakroom {
 public:
  using Ticket = std::size_t;

  Ticket put(T&& value) {
    if (unused_.empty()) {
      places_.emplace_back();
      unused_.push_back(places_.size() - 1);
    }
    const Ticket ticket = unused_.back();
    places_[ticket].emplace(std::move(value));
    unused_.pop_back();
    return ticket;
  }
  T take(Ticket ticket) {
    T value = std::move(*places_[ticket]);
    places_[ticket].reset();
    unused_.push_back(ticket);
    return value;
  }
  [[nodiscard]] const T& peek(Ticket ticket) const { return *places_[ticket]; }

 private:
  std::vector<std::optional<T>> places_;
  std::vector<Ticket> unused_;
};

/// A small and plain value is its own ticket.
template <class T>
  requires(std::is_trivially_copyable_v<T> && std::semiregular<T> && sizeof(T) <= 32)
class Cloakroom<T> {
 public:
  using Ticket = T;

  static T put(T&& value) { return value; }
  static T take(const T& ticket) { return ticket; }
  static const T& peek(const T& ticket) { return ticket; }
};

/// Values in the order of their times, and of their coming where those are equal.
///
/// It is a ladder queue. Only the *front*, which has the earliest few, is sorted. The rest lie in the buckets
/// of a *rung*, each for a stretch of time, and a bucket is sorted when its turn comes. One whose times are
/// too clustered for that is spread over a finer rung. A rung is fitted to the times that it is made of, so
/// the cost of a value depends neither on their grain nor on their number.
template <class T>
class TimeQueue {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] TimePoint first_time() const { return front_[popped_].time; }
  [[nodiscard]] TimePoint last_time() const { return last_time_; }
  [[nodiscard]] const T& first() const { return values_.peek(front_[popped_].ticket); }

  PENSTOCK_INLINE void push(TimePoint time, T&& value) {
    const Entry entry{time, values_.put(std::move(value))};
    last_time_ = std::max(last_time_, time);
    if (!put_in_rung(entry)) put_in_front(entry);
    ++size_;
  }

  PENSTOCK_INLINE T pop() {
    T value = values_.take(front_[popped_].ticket);
    --size_;
    if (++popped_ == front_.size()) refill();
    return value;
  }

  /// Calls `f(time, value)` for each. Only equal times come in order.
  void for_each(auto f) const {
    const auto use = [&](const Entry* begin, const Entry* end) {
      for (; begin != end; ++begin) f(begin->time, values_.peek(begin->ticket));
    };
    use(front_.data() + popped_, front_.data() + front_.size());
    for (std::size_t i = 0; i < depth_; ++i) {
      for (const Bucket& bucket : rungs_[i].buckets) Buckets<Entry>::read(bucket, use);
    }
  }

 private:
  struct Entry {
    TimePoint time;
    typename Cloakroom<T>::Ticket ticket;
  };
  using Bucket = typename Buckets<Entry>::Bucket;

  /// Its last bucket takes all that is too late for the others, up to where the rung above begins.
  struct Rung {
    TimePoint start;
    unsigned shift = 0;     // a bucket is 2^shift nanoseconds long
    std::size_t taken = 0;  // buckets, from the first
    std::size_t last = 0;
    std::size_t made_of = 0;  // entries
    std::vector<Bucket> buckets;

    [[nodiscard]] std::size_t index_of(TimePoint time) const {
      return static_cast<std::size_t>(std::min<std::uint64_t>(ticks_between(start, time) >> shift, last));
    }
  };

  // An entry that goes into the front may pass so many others, on average, before a rung is the quicker way.
  static constexpr std::ptrdiff_t cheap_moves = 12;
  static constexpr std::size_t few = 32;

  /// The logarithm of a square root, roughly.
  static unsigned half_the_bits(std::size_t count) {
    return static_cast<unsigned>(std::bit_width(count)) / 2;
  }

  PENSTOCK_INLINE bool put_in_rung(const Entry& entry) {
    for (std::size_t i = 0; i < depth_; ++i) {
      Rung& rung = rungs_[i];
      const std::size_t index = rung.index_of(entry.time);
      if (entry.time >= rung.start && index >= rung.taken) [[likely]] {
        buckets_.append(rung.buckets[index], entry);
        return true;
      }
    }
    return false;
  }

  PENSTOCK_INLINE void put_in_front(const Entry& entry) {
    if (front_.empty() || front_.back().time <= entry.time) return append(entry);
    const std::size_t count = front_.size() - popped_;
    const bool is_early = count > few && entry.time < front_[popped_ + count / 2].time;
    const std::size_t moves = is_early ? insert_from_start(entry) : insert_from_end(entry);
    allowance_ = std::min(allowance_ + cheap_moves, full_allowance()) - static_cast<std::ptrdiff_t>(moves);
    if (allowance_ < 0) spread_front();
  }

  PENSTOCK_INLINE void append(const Entry& entry) {
    if (front_.size() == front_.capacity()) make_room();
    front_.push_back(entry);
  }

  // These two return how many entries they have moved.
  PENSTOCK_INLINE std::size_t insert_from_end(const Entry& entry) {
    append(entry);
    return move_back(&front_[popped_], &front_.back());
  }
  std::size_t insert_from_start(const Entry& entry) {
    if (popped_ == 0) {
      popped_ = front_.size() / 2;
      front_.insert(front_.begin(), popped_, entry);  // as room
    }
    std::size_t place = --popped_;
    for (; front_[place + 1].time <= entry.time; ++place) front_[place] = front_[place + 1];
    front_[place] = entry;
    return place - popped_;
  }

  [[nodiscard]] std::ptrdiff_t full_allowance() const {
    return static_cast<std::ptrdiff_t>(8 * (front_.size() - popped_ + few));
  }

  [[gnu::noinline]] void make_room() {
    drop_popped();
    front_.reserve(2 * front_.size() + few);
  }

  void drop_popped() {
    front_.erase(front_.begin(), front_.begin() + static_cast<std::ptrdiff_t>(std::exchange(popped_, 0)));
  }

  /// It takes in the rungs that are not much larger, or times that keep falling would make ever more of them.
  [[gnu::noinline]] void spread_front() {
    drop_popped();
    for (; depth_ > 0 && rungs_[depth_ - 1].made_of <= 2 * front_.size(); --depth_) {
      for (Bucket& bucket : rungs_[depth_ - 1].buckets) buckets_.take(bucket, front_);
    }
    spread(survey());
    take_buckets();
  }

  PENSTOCK_INLINE void refill() {
    front_.clear();
    popped_ = 0;
    if (size_ == 0) last_time_ = TimePoint::min();
    if (depth_ > 0) take_buckets();
  }

  /// Fills the front, which is empty, unless the rungs are too.
  [[gnu::noinline]] void take_buckets() {
    while (front_.empty() && depth_ > 0) {
      Rung& rung = rungs_[depth_ - 1];
      const bool is_last = rung.taken == rung.last;
      buckets_.take(rung.buckets[rung.taken++], front_);
      if (is_last) --depth_;
      if (front_.size() < 2) continue;
      const Survey times = survey();
      if (times.first == times.last || (is_last && times.sorted)) break;
      // Much of what is still to come would fall among the entries of a last bucket, or of a large one.
      const std::size_t most = is_last ? few : few / 2 << half_the_bits(size_);
      if (front_.size() > most || !(times.sorted || sort_(front_, times.first, times.last))) spread(times);
    }
    allowance_ = full_allowance();
  }

  struct Survey {
    TimePoint first;
    TimePoint last;
    bool sorted;
  };

  [[nodiscard]] Survey survey() const {
    Survey times{front_[0].time, front_[0].time, true};
    for (const Entry& entry : front_) {
      times.sorted &= entry.time >= times.last;
      times.first = std::min(times.first, entry.time);
      times.last = std::max(times.last, entry.time);
    }
    return times;
  }

  /// Between neighbours among the first entries, other than zero.
  [[nodiscard]] std::uint64_t least_difference() const {
    std::uint64_t least = ~std::uint64_t{0};
    for (std::size_t i = 1; i < std::min(front_.size(), 4 * few); ++i) {
      const auto [early, late] = std::minmax(front_[i - 1].time, front_[i].time);
      least = std::min(least, ticks_between(early, late) - 1);
    }
    return least + 1;
  }

  /// Empties the front into a new rung. Its entries take up about the square root of their number in buckets,
  /// and the rung reaches several times as far, for those that are to come.
  void spread(const Survey& times) {
    const unsigned bits = half_the_bits(front_.size()) + 1;
    if (depth_ == rungs_.size()) rungs_.emplace_back();
    Rung& rung = rungs_[depth_];
    const std::uint64_t span = ticks_between(times.first, times.last);
    // Where times are few, as whole milliseconds may be, each gets a bucket of its own that needs no sorting.
    const unsigned grain = shift_to_fit(least_difference(), 1);
    const bool by_grain = span >> grain < std::uint64_t{4} << bits;
    rung.shift = by_grain ? grain : shift_to_fit(span, bits);
    rung.buckets.resize(4 * static_cast<std::size_t>((span >> rung.shift) + 1));
    rung.start = times.first;
    rung.taken = 0;
    rung.last = rung.buckets.size() - 1;
    rung.made_of = front_.size();
    ++depth_;
    for (const Entry& entry : front_) buckets_.append(rung.buckets[rung.index_of(entry.time)], entry);
    front_.clear();
  }

  std::vector<Entry> front_;  // empty only if the queue is
  std::size_t popped_ = 0;    // of the front
  std::size_t size_ = 0;
  TimePoint last_time_ = TimePoint::min();
  std::ptrdiff_t allowance_ = 0;  // of moves within the front
  std::vector<Rung> rungs_;       // the latest times first
  std::size_t depth_ = 0;         // how many of them are in use
  Buckets<Entry> buckets_;
  Cloakroom<T> values_;
  EvenSort<Entry> sort_;
};

}  // namespace penstock::detail
