#pragma once

#include <penstock/core/support/intrusive_list.hpp>
#include <penstock/core/waker.hpp>

#include <cstddef>
#include <cstdint>

namespace penstock::detail {

/// The stages that wait for one thing, each at most once. Its owner locks it.
class Sleepers {
 public:
  /// A stage's place among them. It must be left before it goes.
  struct Place : Listed<Place> {
    void leave();

    Sleepers* among = nullptr;
    Waker waker;
  };

  [[nodiscard]] bool empty() const { return places_.empty(); }
  [[nodiscard]] bool several() const { return !empty() && !places_.has_one(); }

  /// Does nothing if the place is taken already, here or elsewhere.
  void add(Place& place, Waker waker);
  /// Takes out the one that has waited longest.
  Waker pop();
  /// Moves those that have waited longest, and returns how many.
  std::size_t move_to(Sleepers& due, std::size_t most = SIZE_MAX);

 private:
  IntrusiveList<Place> places_;
};

}  // namespace penstock::detail
