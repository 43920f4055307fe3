#pragma once

#include <penstock/core/channel/scale.hpp>
#include <penstock/core/fifo.hpp>

#include <cstddef>
#include <cstdint>

namespace penstock::detail {

/// Keeps count of the bytes in a buffer whose elements are numbered and leave in order. Only the writer
/// weighs. It books a sum now and then, which leaves the ledger with the last element that it covers.
class Ledger {
 public:
  /// Returns true if it is time to `book`.
  template <class T>
  bool add(const T& element) {
    if constexpr (Weighed<T>) {
      return (unbooked_ += scale_.weigh(element)) >= buffer_bytes / 16;
    } else {
      return false;
    }
  }

  /// Books what has been added, as owned by the elements before number `end`.
  void book(std::uint64_t end) noexcept;

  /// Whether there is no room, once the elements before number `first` have left. The first two always fit.
  [[nodiscard]] bool full(std::uint64_t first) {
    while (!entries_.empty() && entries_.front().end <= first) booked_ -= entries_.pop().bytes;
    return booked_ >= buffer_bytes && entries_.back().end >= first + 2;
  }

 private:
  struct Entry {
    std::uint64_t end;
    std::size_t bytes;
  };

  Scale scale_;
  std::size_t unbooked_ = 0;
  std::size_t booked_ = 0;
  Fifo<Entry> entries_;
};

}  // namespace penstock::detail
