#pragma once

#include <penstock/core/time/timed.hpp>
#include <penstock/remote/detail/adapters.hpp>
#include <penstock/remote/detail/encoded.hpp>

#include <optional>
#include <string>

namespace penstock::remote::detail {

/// What a shard on another node takes and gives.
using TimedElement = penstock::detail::Timed<Encoded>;

/// Writes or reads the timed elements of one way of a stream. A moment goes as the step from the one before
/// it, so it usually takes 3 to 6 bytes rather than 25. `adapter` translates the element inside.
class TimedCoder {
 public:
  void write(std::string& out, const TimedElement& timed, const std::optional<Translation>& adapter);
  /// Throws `Malformed`.
  TimedElement read(Reader& in, const std::optional<Translation>& adapter);

 private:
  penstock::detail::Moment last_;
};

}  // namespace penstock::remote::detail
