#include <penstock/core/scheduler/budget.hpp>

#include <penstock/core/scheduler/counted_slices.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/scheduler/island.hpp>
#include <penstock/core/scheduler/watchdog.hpp>

#include <algorithm>
#include <ctime>
#include <utility>

namespace penstock::detail {

namespace {

constexpr std::uint8_t short_slice = 64;  // steps

}  // namespace

TimePoint coarse_time() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return TimePoint{std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec}};
}

void Budget::begin_slice(Watchdog* watchdog) {
  own_thread.since = last_look_ = Steady::now();
  spent_ = 0;
  left_ = slice;
  if (watchdog == nullptr) return;
  is_watched_ = watchdog->slice_begun();
  unwatched_steps_ = is_watched_ ? 0 : short_slice;
  if (!is_watched_) stride_ = 1;
  show();
}

void Budget::look_at_clock() {
  if (unwatched_steps_ == 0) return measure();
  if (spent_ < unwatched_steps_ && coarse_time() < last_look_ + slice) {
    unwatched_steps_ = static_cast<std::uint8_t>(unwatched_steps_ - std::exchange(spent_, 0));
    return;
  }
  spent_ += short_slice - std::exchange(unwatched_steps_, 0);
  measure();
  Island::current()->run().engine().watchdog()->tick();
  is_watched_ = true;
  show();
}

void Budget::measure() {
  constexpr std::chrono::nanoseconds between_looks = slice / 4;
  constexpr std::int64_t longest_stride = 4096;
  constexpr std::chrono::nanoseconds counted_step{100};

  const auto now = counted_slices ? last_look_ + spent_ * counted_step : Steady::now();
  const auto elapsed = std::max<std::chrono::nanoseconds>(now - last_look_, std::chrono::nanoseconds{1});
  const std::int64_t fitting = between_looks * spent_ / elapsed;
  stride_ = static_cast<std::uint16_t>(
      std::clamp<std::int64_t>(fitting, 1, std::min(longest_stride, std::int64_t{stride_} * 8)));
  spent_ = 0;
  last_look_ = now;
  left_ = elapsed < left_ ? Brief{left_ - elapsed} : Brief::zero();
  if (expired()) interrupt();
}

}  // namespace penstock::detail
