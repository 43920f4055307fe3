#pragma once

#include <penstock/core/fifo.hpp>
#include <penstock/core/waker.hpp>

#include <cstddef>
#include <utility>
#include <vector>

namespace penstock::detail {

/// The stages that wait for one thing, each at most once. Its owner locks it.
class Sleepers {
 public:
  /// A stage's place among them. It must be removed before it goes.
  struct Place {
    Waker waker;  // empty unless it is listed
    std::size_t index = 0;
  };

  [[nodiscard]] bool empty() const { return places_.empty(); }

  void add(Place& place, Waker waker) {
    if (place.waker) return;
    place.index = places_.size();
    places_.push_back(&place);
    place.waker = std::move(waker);
  }

  void remove(Place& place) {
    if (!place.waker) return;
    places_.back()->index = place.index;
    places_[place.index] = places_.back();
    places_.pop_back();
    place.waker = {};
  }

  /// The first to have come is woken last, so that those who compete for room take turns.
  void move_to(Fifo<Waker>& due) {
    const std::size_t count = places_.size();
    for (std::size_t i = 1; i <= count; ++i) due.push(std::move(places_[i == count ? 0 : i]->waker));
    places_.clear();
  }

 private:
  std::vector<Place*> places_;
};

}  // namespace penstock::detail
