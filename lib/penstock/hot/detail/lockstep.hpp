#pragma once

#include <penstock/core/scheduler/island.hpp>
#include <penstock/hot/detail/hub_reader.hpp>

#include <cstddef>
#include <map>
#include <utility>

namespace penstock::detail {

/// The readers of one hub in one island. They share one hold, and none gets an element before all
/// have had the one before it. Each is offered it in turn, in the order in which they joined; one
/// that has no demand then takes it later. Only that island touches this.
struct Lockstep {
  using Key = std::pair<const Run*, const void*>;  ///< the second is the island, or a reader that is apart

  /// Where a reader begins that the island makes now. Between elements the oldest member stands for
  /// the island, since as a rule it feeds those that came later.
  [[nodiscard]] HubPosition present() const {
    return emitting != nullptr ? emitting->next + 1 : members.oldest()->next;
  }

  Key key;
  IntrusiveList<HubReader> members;
  HubReader* turn = nullptr;  ///< null once all have had theirs
  HubPosition floor = 0;      ///< the next element of the hindmost
  std::size_t at_floor = 0;
  Holds::iterator hold;
  HubPosition known_tail = 0;
  std::size_t last_find = 0;  ///< how far that moved when it was last looked up
  const HubReader* emitting = nullptr;
  bool suspected = false;
};

/// Those of one hub.
struct Locksteps : std::map<Lockstep::Key, Lockstep> {
  /// Null if the calling stage's island has none.
  [[nodiscard]] Lockstep* here() {
    const Island* const island = Island::current();
    const auto found = island != nullptr ? find({&island->run(), island}) : end();
    return found != end() ? &found->second : nullptr;
  }

  /// The first of those in `run` that `matches`, or null.
  [[nodiscard]] const Lockstep* find_in(const Run* run, auto matches) const {
    for (auto at = lower_bound({run, nullptr}); at != end() && at->first.first == run; ++at) {
      if (matches(at->second)) return &at->second;
    }
    return nullptr;
  }
};

}  // namespace penstock::detail
