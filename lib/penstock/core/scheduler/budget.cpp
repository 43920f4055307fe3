#include <penstock/core/scheduler/budget.hpp>

#include <penstock/core/scheduler/counted_slices.hpp>

#include <algorithm>

namespace penstock::detail {

void Budget::look_at_clock() {
  constexpr std::chrono::nanoseconds between_looks = slice / 4;
  constexpr std::int64_t longest_stride = 4096;
  constexpr std::chrono::nanoseconds counted_step{100};

  const auto now = counted_slices ? last_look_ + spent_ * counted_step : Steady::now();
  const auto elapsed = std::max<std::chrono::nanoseconds>(now - last_look_, std::chrono::nanoseconds{1});
  const std::int64_t fitting = between_looks * spent_ / elapsed;
  stride_ = static_cast<std::uint32_t>(
      std::clamp<std::int64_t>(fitting, 1, std::min(longest_stride, std::int64_t{stride_} * 8)));
  spent_ = 0;
  last_look_ = now;
  left_ = elapsed < left_ ? Brief{left_ - elapsed} : Brief::zero();
  if (expired()) interrupt();
}

}  // namespace penstock::detail
