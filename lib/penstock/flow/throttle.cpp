#include <penstock/flow/throttle.hpp>

#include <algorithm>
#include <cmath>

namespace penstock::detail {
namespace {

constexpr Duration default_burst = std::chrono::milliseconds{100};

double nanoseconds(Duration time) { return static_cast<double>(time.count()); }

}  // namespace

TokenBucket::TokenBucket(std::size_t tokens, Duration per, std::optional<Count> burst)
    : token_(nanoseconds(per)), inflow_(static_cast<double>(tokens)) {
  require(tokens > 0 && per > Duration::zero(), "flow::throttle needs a rate and a time above zero");
  const double most = burst ? static_cast<double>(burst->value)
                            : std::max(1.0, std::floor(nanoseconds(default_burst) * inflow_ / token_));
  level_ = capacity_ = most * token_;
}

std::optional<TimePoint> TokenBucket::take(std::size_t cost, TimePoint now) {
  fill(now, capacity_);
  const double price = static_cast<double>(cost) * token_;
  if (price <= level_) {
    level_ -= price;
    return std::nullopt;
  }
  const double wait = std::ceil((price - level_) / inflow_);
  if (wait >= nanoseconds(Duration::max())) return TimePoint::max();
  return later(now, Duration{static_cast<Duration::rep>(wait)});
}

void TokenBucket::take_due(std::size_t cost, TimePoint now) {
  const double price = static_cast<double>(cost) * token_;
  fill(now, std::max(capacity_, price));
  level_ = std::max(0.0, level_ - price);
}

void TokenBucket::fill(TimePoint now, double most) {
  level_ = std::min(most, level_ + nanoseconds(now - std::exchange(filled_at_, now)) * inflow_);
}

}  // namespace penstock::detail
