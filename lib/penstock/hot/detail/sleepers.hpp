#pragma once

#include <penstock/core/waker.hpp>

#include <cstddef>
#include <utility>
#include <vector>

namespace penstock::detail {

/// Wakers that were taken under a lock, and are woken when this goes: after it.
class DueWakes {
 public:
  DueWakes() = default;
  DueWakes(const DueWakes&) = delete;
  DueWakes& operator=(const DueWakes&) = delete;
  ~DueWakes() {
    first_.wake();
    for (const Waker& waker : others_) waker.wake();
  }

  void add(Waker waker) {
    if (first_) return others_.push_back(std::move(waker));
    first_ = std::move(waker);
  }

 private:
  Waker first_;  // apart, so that one wake allocates nothing
  std::vector<Waker> others_;
};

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
  void wake(DueWakes& due) {
    const std::size_t count = places_.size();
    for (std::size_t i = 1; i <= count; ++i) due.add(std::move(places_[i == count ? 0 : i]->waker));
    places_.clear();
  }

 private:
  std::vector<Place*> places_;
};

}  // namespace penstock::detail
