#include <penstock/durable/detail/records.hpp>

#include <penstock/core/codec/encoding.hpp>
#include <penstock/durable/detail/checksum.hpp>

#include <algorithm>
#include <cstring>

namespace penstock::detail {
namespace {

RecordHeader header_at(const char* start) {
  RecordHeader header;
  std::memcpy(&header, start, sizeof header);
  return header;
}

std::uint32_t checksum_of(const RecordHeader& header, std::uint64_t place) {
  const std::string_view others{reinterpret_cast<const char*>(&header), offsetof(RecordHeader, own_checksum)};
  return checksum(others, static_cast<std::uint32_t>(place));
}

}  // namespace

void add_record(std::string& records, std::string_view payload) {
  // Room first, so that a header is never left without its payload.
  const std::size_t size = records.size() + sizeof(RecordHeader) + payload.size();
  if (size > records.capacity()) records.reserve(size);
  put(records, RecordHeader{.length = static_cast<std::uint32_t>(payload.size())});
  records += payload;
}

std::size_t seal_record(char* start, std::uint32_t index, std::uint64_t place) {
  RecordHeader header = header_at(start);
  header.index = index;
  header.payload_checksum = checksum({start + sizeof header, header.length});
  header.own_checksum = checksum_of(header, place);
  std::memcpy(start, &header, sizeof header);
  return sizeof header + header.length;
}

std::string records_about_file(std::string_view payload, std::uint64_t place) {
  std::string records;
  for (int copy = 0; copy < 2; ++copy) {
    const std::size_t offset = records.size();
    add_record(records, payload);
    seal_record(&records[offset], not_an_element, place + offset);
  }
  return records;
}

std::optional<RecordReader::Record> RecordReader::next(std::uint64_t limit) {
  while (has(sizeof(RecordHeader), limit)) {
    const RecordHeader header = header_at(window_.data());
    const std::size_t size = sizeof header + header.length;
    if (header.length == 0 || header.length > longest_record ||
        header.own_checksum != checksum_of(header, first_place_ + offset_)) {
      pass(1);
      continue;
    }
    if (!has(size, limit)) break;
    Bytes payload = window_.slice(sizeof header, header.length);
    pass(size);
    if (checksum(payload) == header.payload_checksum) return Record{header.index, std::move(payload)};
  }
  return std::nullopt;
}

bool RecordReader::has(std::size_t length, std::uint64_t limit) {
  if (window_.size() >= length) return true;
  if (offset_ + length > limit) return false;
  Bytes::Buffer buffer{
      static_cast<std::size_t>(std::min<std::uint64_t>(std::max(length, read_ahead_), limit - offset_))};
  window_ = buffer.take(file_->read(offset_, buffer.room()));
  return window_.size() >= length;
}

void RecordReader::pass(std::size_t length) {
  window_.remove_prefix(length);
  offset_ += length;
}

}  // namespace penstock::detail
