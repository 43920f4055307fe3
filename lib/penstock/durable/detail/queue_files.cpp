#include <penstock/durable/detail/queue_files.hpp>

#include <penstock/core/codec/codec.hpp>
#include <penstock/durable/detail/records.hpp>

#include <array>
#include <charconv>
#include <cinttypes>
#include <cstdio>

namespace penstock::detail {
namespace queue_files {

constexpr std::string_view magic = "PNSTQUEU";
constexpr std::uint32_t version = 1;
/// No queue gets this far, and sums of such numbers cannot overflow.
constexpr std::uint64_t last_number = std::uint64_t{1} << 62;

template <class About>
std::string records_of(const About& about, std::uint64_t place) {
  return records_about_file(std::string{magic} + encode(version, about), place);
}

template <class About>
std::optional<About> read_about(Folder& folder, const std::string& name, std::uint64_t place) {
  std::unique_ptr<Folder::File> file = folder.open(name);
  if (!file) return std::nullopt;
  const std::uint64_t size = file->size();
  const auto record = RecordReader{std::move(file), place, 4096}.next(size);
  if (!record || record->index != not_an_element) return std::nullopt;

  Reader in{record->payload};
  if (in.rest().size() < magic.size() + sizeof version || in.take(magic.size()) != magic) return std::nullopt;
  if (const auto its_version = in.get<std::uint32_t>(); its_version != version) {
    malformed(folder.path() + '/' + name + " has version " + std::to_string(its_version) +
              " of the format, and this program reads version 1 (run the newer program that wrote it)");
  }
  return read<About>(in);
}

}  // namespace queue_files

std::optional<Segment> Segment::of(const Folder::Entry& entry) {
  constexpr std::size_t digits = 20;
  if (entry.name.size() <= digits) return std::nullopt;
  const char* const start = entry.name.data();
  Segment segment{.size = entry.size};
  std::from_chars(start, start + digits, segment.first);
  std::from_chars(start + digits + 1, start + entry.name.size(), segment.shape_checksum, 16);
  if (segment.first > queue_files::last_number || segment.name() != entry.name) return std::nullopt;
  return segment;
}

std::string Segment::name() const {
  std::array<char, 40> text{};
  std::snprintf(text.data(), text.size(), "%020" PRIu64 "-%08" PRIx32 ".segment", first, shape_checksum);
  return text.data();
}

std::optional<SegmentHeading> SegmentHeading::read(Folder& folder, const Segment& segment) {
  return queue_files::read_about<SegmentHeading>(folder, segment.name(), segment.first);
}

std::string SegmentHeading::records(const Segment& segment) const {
  return queue_files::records_of(*this, segment.first);
}

std::optional<QueueBounds> QueueBounds::read(Folder& folder) {
  const auto bounds = queue_files::read_about<QueueBounds>(folder, file_name, 0);
  if (!bounds || bounds->head > bounds->end || bounds->end > queue_files::last_number) return std::nullopt;
  return bounds;
}

std::string QueueBounds::records() const { return queue_files::records_of(*this, 0); }

}  // namespace penstock::detail
