#include <penstock/hot/event_time.hpp>

#include <sstream>

namespace penstock {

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
