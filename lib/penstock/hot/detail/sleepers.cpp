#include <penstock/hot/detail/sleepers.hpp>

#include <utility>

namespace penstock::detail {

void Sleepers::Place::leave() {
  if (among != nullptr) std::exchange(among, nullptr)->places_.remove(*this);
  waker = {};
}

void Sleepers::add(Place& place, Waker waker) {
  if (place.among != nullptr) return;
  places_.add(place);
  place.among = this;
  place.waker = std::move(waker);
}

Waker Sleepers::pop() {
  Place& place = places_.pop();
  place.among = nullptr;
  return std::move(place.waker);
}

std::size_t Sleepers::move_to(Sleepers& due, std::size_t most) {
  std::size_t count = 0;
  for (; count < most && !empty(); ++count) {
    Place& place = *places_.oldest();
    due.add(place, pop());
  }
  return count;
}

}  // namespace penstock::detail
