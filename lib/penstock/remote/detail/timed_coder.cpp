#include <penstock/remote/detail/timed_coder.hpp>

namespace penstock::remote::detail {
namespace {

using penstock::detail::Moment;

// The bits of the first byte.
constexpr unsigned has_value = 1;
constexpr unsigned has_ahead = 2;
constexpr unsigned is_step = 4;
constexpr std::size_t first_bytes = 8;

/// A step is written as a size, and either node's `size_t` may have 32 bits.
constexpr std::uint64_t longest_step = std::uint64_t{1} << 32U;

/// Unsigned, so that no difference or sum overflows.
std::uint64_t ticks(TimePoint time) { return static_cast<std::uint64_t>(time.time_since_epoch().count()); }
TimePoint time_at(std::uint64_t ticks) { return TimePoint{Duration{static_cast<Duration::rep>(ticks)}}; }

bool can_be_ahead(TimePoint time, Duration ahead) {
  Duration::rep sum = 0;
  return ahead == Duration::max() ||
         !__builtin_add_overflow(time.time_since_epoch().count(), ahead.count(), &sum);
}

}  // namespace

void TimedCoder::write(std::string& out, const TimedElement& timed,
                       const std::optional<Translation>& adapter) {
  const std::uint64_t time_step = ticks(timed.moment.time) - ticks(last_.time);
  const std::uint64_t count_step = timed.moment.count - last_.count;
  last_ = timed.moment;
  const bool steps = time_step < longest_step && count_step < longest_step;
  const bool is_ahead = timed.ahead != Duration::zero();
  out +=
      static_cast<char>((timed.value ? has_value : 0) | (is_ahead ? has_ahead : 0) | (steps ? is_step : 0));
  if (steps) {
    put_size(out, static_cast<std::size_t>(time_step));
    put_size(out, static_cast<std::size_t>(count_step));
  } else {
    put(out, ticks(timed.moment.time));
    put(out, timed.moment.count);
  }
  if (is_ahead) put(out, timed.ahead.count());
  if (!timed.value) return;
  const std::string_view bytes = timed.value->view();
  adapter ? put_text(out, adapter->applied_to(Bytes::copy_of(bytes))) : put_text(out, bytes);
}

TimedElement TimedCoder::read(Reader& in, const std::optional<Translation>& adapter) {
  const std::size_t bits = in.choice(first_bytes);
  if ((bits & is_step) != 0) {
    last_ = Moment{time_at(ticks(last_.time) + in.size()), last_.count + in.size()};
  } else {
    last_ = Moment{time_at(in.get<std::uint64_t>()), in.get<std::uint64_t>()};
  }
  TimedElement timed{last_};
  if ((bits & has_ahead) != 0) timed.ahead = Duration{in.get<Duration::rep>()};
  if (!can_be_ahead(last_.time, timed.ahead)) malformed("a time does not fit the clock");
  if ((bits & has_value) == 0) return timed;
  const std::string_view bytes = in.text();
  adapter ? timed.value.emplace(adapter->applied_to(Bytes::copy_of(bytes))) : timed.value.emplace(bytes);
  return timed;
}

}  // namespace penstock::remote::detail
