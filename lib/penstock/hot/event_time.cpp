#include <penstock/hot/event_time.hpp>

#include <sstream>

namespace penstock {

void detail::throw_time_does_not_fit(std::chrono::duration<double> since_epoch) {
  std::ostringstream text;
  text << "the time of an event, " << since_epoch.count()
       << " s from its epoch, does not fit the clock, which reaches 292 years each way (is it in the right "
          "unit?)";
  throw Error{text.str()};
}

bool Late::admit(Duration by) const {
  const auto reason = [by] {
    std::ostringstream text;
    text << "an event is " << std::chrono::duration<double>{by}.count() << " s late";
    return text.str();
  };
  if (!tally_) throw LateEvent{reason() + " (allow more disorder, or choose Late::pass or Late::skip)"};
  tally_->add(reason);
  return passes_;
}

}  // namespace penstock
