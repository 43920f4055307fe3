#include <penstock/core/dated_time.hpp>

#include <penstock/core/errors.hpp>

#include <array>

namespace penstock {

// The time and then the offset, unless that is zero. An event's time then fits a string with no allocation.
using DatedTimeFields = std::array<Duration::rep, 2>;

std::string Codec<DatedTime>::encode(const DatedTime& time) {
  const DatedTimeFields fields{time.time_since_epoch().count(), time.calendar_offset().count()};
  return {reinterpret_cast<const char*>(fields.data()), fields[1] == 0 ? sizeof fields[0] : sizeof fields};
}

DatedTime Codec<DatedTime>::decode(std::string_view bytes) {
  DatedTimeFields fields{};
  if (bytes.size() != sizeof fields[0] && bytes.size() != sizeof fields)
    throw Error{"a timestamp has 8 or 16 bytes"};
  bytes.copy(reinterpret_cast<char*>(fields.data()), bytes.size());
  return {TimePoint{Duration{fields[0]}}, Duration{fields[1]}};
}

}  // namespace penstock
