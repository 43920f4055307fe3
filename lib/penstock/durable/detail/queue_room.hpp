#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace penstock::detail {

/// Keeps the files of a queue within `max_bytes`, with the headings of segments that are yet to be made.
class QueueRoom {
 public:
  /// Throws `std::invalid_argument` if that is too few bytes for elements of this shape.
  QueueRoom(std::uint64_t max_bytes, const std::string& shape);

  [[nodiscard]] std::uint64_t max_bytes() const { return max_bytes_; }
  /// A segment is full once it has this many.
  [[nodiscard]] std::uint64_t segment_bytes() const { return segment_bytes_; }
  /// Whether that many bytes of records can be added to files of that size.
  [[nodiscard]] bool fits(std::uint64_t in_files, std::uint64_t records) const;
  /// The most bytes of an element. One of this size fits once all before it are acknowledged.
  [[nodiscard]] std::size_t largest_element() const;

 private:
  std::uint64_t max_bytes_;
  std::uint64_t heading_bytes_;
  std::uint64_t segment_bytes_;
};

}  // namespace penstock::detail
