#pragma once

// The records that the files of a queue are made of. docs/disk-queue.md describes them.

#include <penstock/core/bytes.hpp>
#include <penstock/durable/detail/folder.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace penstock::detail {

struct RecordHeader {
  std::uint32_t length = 0;  ///< of the payload; never 0
  std::uint32_t index = 0;
  std::uint32_t payload_checksum = 0;
  std::uint32_t own_checksum = 0;
};

/// The index of a record that is about its file, and is no element.
inline constexpr std::uint32_t not_an_element = 0xFFFFFFFF;
inline constexpr std::size_t longest_record = 256 << 20;

/// Appends a record that has only its length so far.
void add_record(std::string& records, std::string_view payload);
/// Fills in the header of the record at `start`, and returns its whole size. `place` is where it will lie.
/// That goes into the checksum, so that a record inside some payload is never taken for one.
std::size_t seal_record(char* start, std::uint32_t index, std::uint64_t place);
/// Two copies of a record about a file, for its start. Either will do, so no one flipped bit can lose it.
std::string records_about_file(std::string_view payload, std::uint64_t place);

/// Reads the whole records of a file in order, and passes over all else.
class RecordReader {
 public:
  struct Record {
    std::uint32_t index;
    Bytes payload;
  };

  /// The place of a record is `first_place` plus its offset. It reads at least `read_ahead` bytes at a time.
  RecordReader(std::unique_ptr<Folder::File> file, std::uint64_t first_place,
               std::size_t read_ahead = 256 << 10)
      : file_(std::move(file)), first_place_(first_place), read_ahead_(read_ahead) {}

  /// The next record that ends within `limit` bytes of the file's start.
  std::optional<Record> next(std::uint64_t limit);

 private:
  /// Whether the window has `length` bytes, after reading them if need be.
  bool has(std::size_t length, std::uint64_t limit);
  void pass(std::size_t length);

  std::unique_ptr<Folder::File> file_;
  std::uint64_t first_place_;
  std::size_t read_ahead_;
  std::uint64_t offset_ = 0;
  Bytes window_;  // from `offset_` on
};

}  // namespace penstock::detail
