#pragma once

// What the files of a queue are called, and what they say about themselves.

#include <penstock/durable/detail/folder.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace penstock::detail {

/// A file of elements.
struct Segment {
  /// Nothing if the entry is some other file.
  static std::optional<Segment> of(const Folder::Entry& entry);
  [[nodiscard]] std::string name() const;

  std::uint64_t first = 0;  ///< the number of its first element
  std::uint32_t shape_checksum = 0;
  std::uint64_t size = 0;
};

/// What a segment begins with.
struct SegmentHeading {
  /// Nothing if it is damaged or gone. Throws `Malformed` if it is of a newer format.
  static std::optional<SegmentHeading> read(Folder& folder, const Segment& segment);
  [[nodiscard]] std::string records(const Segment& segment) const;

  std::uint64_t queue_id = 0;
  std::string shape;
};

/// Which elements a queue holds, as its file `head` says.
struct QueueBounds {
  static constexpr const char* file_name = "head";

  /// As for a `SegmentHeading`.
  static std::optional<QueueBounds> read(Folder& folder);
  [[nodiscard]] std::string records() const;
  bool operator==(const QueueBounds&) const = default;

  std::uint64_t queue_id = 0;  ///< random, so that a saved position is never taken for one in another queue
  std::uint64_t head = 0;      ///< the number of the oldest element
  std::uint64_t end = 0;       ///< one past that of the newest
};

}  // namespace penstock::detail
