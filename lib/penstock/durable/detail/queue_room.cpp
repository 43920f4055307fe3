#include <penstock/durable/detail/queue_room.hpp>

#include <penstock/durable/detail/queue_files.hpp>
#include <penstock/durable/detail/records.hpp>

#include <algorithm>
#include <stdexcept>

namespace penstock::detail {

QueueRoom::QueueRoom(std::uint64_t max_bytes, const std::string& shape)
    : max_bytes_(max_bytes),
      heading_bytes_(SegmentHeading{.shape = shape}.records({}).size()),
      segment_bytes_(std::max(std::min<std::uint64_t>(max_bytes / 16, 8 << 20), 2 * heading_bytes_)) {
  // With less, what `largest_element` allows might not fit beside a segment that has just stopped short of
  // full.
  const std::uint64_t least = std::max<std::uint64_t>(1024, 11 * heading_bytes_);
  if (max_bytes < least) {
    throw std::invalid_argument{"a DiskQueue of this type needs max_bytes of at least " +
                                std::to_string(least)};
  }
}

bool QueueRoom::fits(std::uint64_t in_files, std::uint64_t records) const {
  const std::uint64_t new_segments = records / (segment_bytes_ - heading_bytes_) + 1;
  return in_files + records + new_segments * heading_bytes_ <= max_bytes_;
}

std::size_t QueueRoom::largest_element() const {
  return std::min<std::uint64_t>(max_bytes_ / 4, longest_record);
}

}  // namespace penstock::detail
