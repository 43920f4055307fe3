#pragma once

#include <penstock/core/context.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>

namespace penstock::detail {

/// The kernel does not say when bytes pass, so this looks eight times within its limit. It expires
/// up to an eighth late, and never early.
class IdleTimer {
 public:
  explicit IdleTimer(Duration limit) : limit_(limit) {}

  /// If not, the stage is woken to ask again. `moved` tells whether a byte has passed since its last call.
  bool expired(Context& context, std::predicate auto moved) {
    while (context.reached(next_look_)) {
      const TimePoint now = context.now();
      if (moved()) deadline_ = later(now, limit_);
      if (now >= deadline_) return true;
      next_look_ = std::min(deadline_, later(now, std::max(limit_ / 8, Duration{1})));
    }
    return false;
  }

 private:
  Duration limit_;
  TimePoint deadline_ = TimePoint::max();
  TimePoint next_look_ = TimePoint::min();
};

/// How long a handler may go on with what its client sent, once that client has gone.
class GracePeriod {
 public:
  enum class Case {
    closed,          ///< the client ended cleanly, and so takes its upload for delivered
    failed,          ///< the connection failed, and the handler is still reading
    failed_and_read  ///< it failed, and the handler reads no more
  };

  [[nodiscard]] bool begun() const { return gone_at_.has_value(); }
  void begin(TimePoint now) { gone_at_ = now; }
  /// The handler has taken a chunk, which renews the period.
  void renew(TimePoint now) {
    last_chunk_ = now;
    discarded_ = 0;
  }
  /// Counts output that nobody will get.
  void discard(std::size_t bytes) { discarded_ += bytes; }

  /// Once it has begun. It is shorter while another client is `waiting` for the place.
  [[nodiscard]] TimePoint deadline(Case state, bool waiting) const {
    using namespace std::chrono_literals;
    if (discarded_ > most_discarded) return TimePoint::min();
    const TimePoint from = state == Case::failed_and_read ? last_chunk_ : std::max(last_chunk_, *gone_at_);
    if (state == Case::closed) return later(from, waiting ? 1min : 10min);
    return later(from, waiting ? 1s : 5s);
  }

 private:
  static constexpr std::size_t most_discarded = std::size_t{1} << 20;

  std::optional<TimePoint> gone_at_;
  TimePoint last_chunk_ = TimePoint::min();
  std::size_t discarded_ = 0;
};

}  // namespace penstock::detail
