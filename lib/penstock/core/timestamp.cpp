#include <penstock/core/timestamp.hpp>

#include <penstock/core/errors.hpp>

#include <array>

namespace penstock {

// The time and then the offset, unless that is zero. An event's time then fits a string with no allocation.
using TimestampFields = std::array<Duration::rep, 2>;

std::string Codec<Timestamp>::encode(const Timestamp& time) {
  const TimestampFields fields{time.time_since_epoch().count(), time.calendar_offset().count()};
  return {reinterpret_cast<const char*>(fields.data()), fields[1] == 0 ? sizeof fields[0] : sizeof fields};
}

Timestamp Codec<Timestamp>::decode(std::string_view bytes) {
  TimestampFields fields{};
  if (bytes.size() != sizeof fields[0] && bytes.size() != sizeof fields)
    throw Error{"a timestamp has 8 or 16 bytes"};
  bytes.copy(reinterpret_cast<char*>(fields.data()), bytes.size());
  return {TimePoint{Duration{fields[0]}}, Duration{fields[1]}};
}

}  // namespace penstock
