#pragma once

#include <penstock/core/bytes.hpp>
#include <penstock/core/codec/translation.hpp>
#include <penstock/durable/detail/queue_files.hpp>
#include <penstock/durable/detail/records.hpp>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace penstock::detail {

/// Elements with numbers in a row, as they were read from the disk.
struct QueueChunk {
  std::uint64_t first = 0;
  std::vector<Bytes> elements{};
  std::optional<Translation> translation{};  ///< if they were written in another shape

  [[nodiscard]] std::uint64_t end() const { return first + elements.size(); }
};

/// The files of a queue, as a log of numbered elements. Every call blocks, and one thread calls at a time.
///
/// A segment is only ever added to by the process that made it, and only until a write fails. So nothing is
/// written behind a record that was cut off, and opening has nothing to repair.
class QueueLog {
 public:
  /// Reads the last segment, and no elements of others. Throws `Malformed` if what is left in the queue does
  /// not fit `shape`. A segment is full once it has `segment_bytes`.
  QueueLog(std::unique_ptr<Folder> folder, std::string shape, std::uint64_t segment_bytes);

  [[nodiscard]] const std::string& path() const { return folder_->path(); }
  [[nodiscard]] const QueueBounds& bounds() const { return bounds_; }
  /// The size of its files.
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  /// How many elements `read` has found missing.
  [[nodiscard]] std::uint64_t damaged() const { return damaged_; }

  /// Returns once the disk has these, which `add_record` made. If it throws, some may be in the queue.
  void append(std::span<char> records);
  /// The next whole elements from number `from` on. If none is left, it is empty and begins at the end.
  QueueChunk read(std::uint64_t from);
  /// Moves the head on, and removes the files that are wholly before it.
  void remove_before(std::uint64_t number);
  /// One past the last element of the oldest segment.
  [[nodiscard]] std::uint64_t end_of_oldest() const { return end_of(0); }
  /// Waits until the disk has the bounds. Until then a power cut may bring removed elements back.
  void sync_bounds() { note_bounds(Sync::now); }

 private:
  enum class Sync : bool { later, now };

  /// Where `read` has got to.
  struct Cursor {
    std::uint64_t segment;  // its `first`
    std::uint64_t next;     // the number that the last chunk ended at
    RecordReader records;
    std::optional<RecordReader::Record> ahead{};  // read, but after a gap
  };

  void learn_shapes();
  void recover_last_segment();
  void remove_empty_last_segments();
  void note_bounds(Sync sync) noexcept;

  std::size_t append_to_one_segment(std::span<char> records);
  void abandon(const Segment& segment) noexcept;

  [[nodiscard]] std::uint64_t end_of(std::size_t segment) const;
  QueueChunk read_segment(std::size_t index, std::uint64_t from);
  void report_missing(std::uint64_t from, std::uint64_t to);

  std::unique_ptr<Folder> folder_;
  SegmentHeading heading_;
  std::uint32_t shape_checksum_;
  std::uint64_t segment_bytes_;

  QueueBounds bounds_;
  std::optional<QueueBounds> noted_bounds_;
  std::unique_ptr<Folder::File> bounds_file_;
  bool bounds_failing_ = false;

  std::deque<Segment> segments_;
  std::unique_ptr<Folder::File> growing_;  // the last segment, if more may go into it
  std::uint64_t bytes_ = 0;

  std::map<std::uint32_t, std::optional<Translation>> known_shapes_;  // by their checksums
  std::optional<Cursor> cursor_;
  std::uint64_t damaged_ = 0;
  std::uint64_t reported_until_ = 0;
};

}  // namespace penstock::detail
