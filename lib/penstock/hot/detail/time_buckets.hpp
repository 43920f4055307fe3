#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/support/inline.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace penstock::detail {

/// The nanoseconds from `from` to `to`, which is no earlier. They may not fit a `Duration`.
constexpr std::uint64_t ticks_between(TimePoint from, TimePoint to) {
  return static_cast<std::uint64_t>(to.time_since_epoch().count()) -
         static_cast<std::uint64_t>(from.time_since_epoch().count());
}

/// How far to shift any number up to `span`, to get one of at most `bits` bits.
constexpr unsigned shift_to_fit(std::uint64_t span, unsigned bits) {
  return std::max(static_cast<unsigned>(std::bit_width(span)), bits) - bits;
}

/// Many lists that are only appended to, and then taken whole. They share their memory in chunks, so that
/// it is in proportion to all the entries, whichever list has them.
template <class Entry>
class Buckets {
  static constexpr std::size_t chunk_size = 32;
  struct Chunk {
    std::array<Entry, chunk_size> entries;
    Chunk* next;
  };

 public:
  struct Bucket {
    Chunk* first = nullptr;
    Chunk* last = nullptr;
    std::size_t size = 0;
  };

  PENSTOCK_INLINE void append(Bucket& bucket, const Entry& entry) {
    const std::size_t at = bucket.size % chunk_size;
    if (at == 0) extend(bucket);
    bucket.last->entries[at] = entry;
    ++bucket.size;
  }

  /// Calls `use(begin, end)` for each stretch of the entries, in order.
  static void read(const Bucket& bucket, auto use) {
    const Chunk* chunk = bucket.first;
    for (std::size_t done = 0; done < bucket.size; done += chunk_size, chunk = chunk->next) {
      use(chunk->entries.data(), chunk->entries.data() + std::min(chunk_size, bucket.size - done));
    }
  }

  /// Moves the entries to the end of `all`.
  void take(Bucket& bucket, std::vector<Entry>& all) {
    if (bucket.size == 0) return;
    read(bucket, [&](const Entry* begin, const Entry* end) { all.insert(all.end(), begin, end); });
    bucket.last->next = std::exchange(unused_, bucket.first);
    bucket = {};
  }

 private:
  void extend(Bucket& bucket) {
    if (unused_ == nullptr) unused_ = chunks_.emplace_back(std::make_unique<Chunk>()).get();
    Chunk* const chunk = std::exchange(unused_, unused_->next);
    (bucket.size == 0 ? bucket.first : bucket.last->next) = chunk;
    bucket.last = chunk;
  }

  std::vector<std::unique_ptr<Chunk>> chunks_;
  Chunk* unused_ = nullptr;
};

/// Moves `*at` back to its place among the sorted entries from `begin`, and returns how many it has passed.
template <class Entry>
PENSTOCK_INLINE inline std::size_t move_back(const Entry* begin, Entry* at) {
  const Entry entry = *at;
  Entry* place = at;
  for (; place != begin && entry.time < place[-1].time; --place) *place = place[-1];
  *place = entry;
  return static_cast<std::size_t>(at - place);
}

/// Sorts entries by their `time`, stably and in linear time, provided that the times are spread evenly.
template <class Entry>
class EvenSort {
 public:
  /// The times are from `first` to `last`. If they are too clustered it gives up and returns false, with
  /// equal times still in their order.
  bool operator()(std::vector<Entry>& entries, TimePoint first, TimePoint last) {
    if (entries.size() > 4) sort_roughly(entries, first, last);
    return sort_by_insertion(entries);
  }

 private:
  /// A counting sort, with one or two bins for each entry.
  void sort_roughly(std::vector<Entry>& entries, TimePoint first, TimePoint last) {
    const std::uint64_t span = ticks_between(first, last);
    const unsigned shift = shift_to_fit(span, static_cast<unsigned>(std::bit_width(entries.size())) + 1);
    const auto bin_of = [&](const Entry& entry) {
      return static_cast<std::size_t>(ticks_between(first, entry.time) >> shift);
    };
    places_.assign(static_cast<std::size_t>(span >> shift) + 1, 0);
    for (const Entry& entry : entries) ++places_[bin_of(entry)];
    std::uint32_t before = 0;
    for (std::uint32_t& place : places_) before += std::exchange(place, before);
    spare_.resize(entries.size());
    for (const Entry& entry : entries) spare_[places_[bin_of(entry)]++] = entry;
    entries.swap(spare_);
  }

  static bool sort_by_insertion(std::vector<Entry>& entries) {
    std::size_t moves = 0;
    for (std::size_t i = 1; i < entries.size(); ++i) {
      if (entries[i - 1].time <= entries[i].time) continue;
      moves += move_back(entries.data(), &entries[i]);
      if (moves > 8 * entries.size()) return false;
    }
    return true;
  }

  std::vector<std::uint32_t> places_;
  std::vector<Entry> spare_;
};

}  // namespace penstock::detail
