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

std::size_t Sleepers::move_to(Fifo<Waker>& due, std::size_t most) {
  std::size_t count = 0;
  for (; count < most && !empty(); ++count) {
    Place& place = *places_.oldest();
    due.push(std::move(place.waker));
    place.leave();
  }
  return count;
}

}  // namespace penstock::detail
