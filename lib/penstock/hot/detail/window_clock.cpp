#include <penstock/hot/detail/window_clock.hpp>

#include <penstock/core/checkpoint/errors.hpp>
#include <penstock/core/errors.hpp>

#include <array>
#include <string>
#include <utility>

namespace penstock::detail {

void WindowClock::follow(const Context& context) {
  if (good_until() == TimePoint::max()) return;
  const TimePoint now = context.now();
  const Duration offset = calendar_.at(now, context);
  if (good_until() != TimePoint::max()) set(now, offset);
}

void WindowClock::set(TimePoint now, Duration offset) {
  if (!is_set_ || offset != offset_) {
    const TimePoint expected = std::exchange(is_set_, true) ? from_stream(now) : shown;
    const TimePoint calendar = now + offset;
    const bool is_behind = calendar < expected && step_ != Duration::zero();
    lead_ = is_behind ? (expected - calendar + step_ / 2) / step_ * step_ : Duration::zero();
    offset_ = offset;
  }
  shown = from_stream(now);
}

Pane WindowClock::pane_at(const Windows& windows, TimePoint time) const {
  const Pane pane = windows.pane_at(time - lead_);
  return {later(pane.start, lead_), later(pane.end, lead_), later(pane.first_start, lead_),
          later(pane.first_end, lead_)};
}

void persist_kind(Archive& archive, const Windows& windows) {
  const std::array own{windows.length(), windows.step(), windows.offset()};
  std::array saved = own;
  archive(saved);
  if (saved != own) {
    throw SaveDoesNotFit{"its windows had another length, step or offset"};
  }
}

void DayCheck::require_fit(TimePoint start, TimePoint end) {
  if (!fits(start, end)) throw SaveDoesNotFit{"its days were those of another time zone"};
}

void throw_too_many_windows(std::size_t max_open) {
  throw BufferOverflow{std::to_string(max_open) + " windows are open already (raise max_open)"};
}

}  // namespace penstock::detail
