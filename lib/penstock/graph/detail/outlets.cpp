#include <penstock/graph/detail/outlets.hpp>

#include <algorithm>

namespace penstock::detail {

Outlets::Outlets(Lanes lanes) : lanes_(std::move(lanes)) {}

Outlets::Outlets(Outlets&&) noexcept = default;

Outlets::~Outlets() { close(nullptr); }

void Outlets::place(Materializer& materializer) const {
  for (const auto& lane : lanes_) lane->place_end(materializer);
}

void Outlets::start(const Context& context) const {
  for (const auto& lane : lanes_) lane->writer = &context.chain();
}

void Outlets::close(const std::exception_ptr& error) const noexcept {
  for (const auto& lane : lanes_) lane->close(error);
}

std::exception_ptr Outlets::cause() const {
  for (const auto& lane : lanes_) {
    if (lane->cause) return lane->cause;
  }
  return nullptr;
}

bool Outlets::any(bool (AnyLane::*is)() const) const { return std::ranges::any_of(lanes_, is); }

void Outlets::begin_poll() {
  puller_ = nullptr;
  for (const auto& lane : lanes_) {
    lane->begin_poll();
    if (lane->is_pulled_by_junction()) puller_ = lane.get();
  }
}

Ack Outlets::demand(bool eager) {
  if (puller_ != nullptr) puller_->hand_over();
  for (const auto& lane : lanes_) lane->hand_over();
  bool left = false;
  bool wanted = false;
  bool full = false;
  for (const auto& lane : lanes_) {
    if (lane->stopped) {
      if (eager) return Ack::stop;
    } else {
      left = true;
      wanted |= lane->wanted();
      full |= lane->full();
    }
  }
  if (!left) return Ack::stop;
  // Its junction may end with it, and then wants nothing of the other lanes. The stop has woken the writer.
  if (puller_ != nullptr && puller_->stopped) return Ack::pause;
  return wanted && !full ? Ack::more : Ack::pause;
}

}  // namespace penstock::detail
