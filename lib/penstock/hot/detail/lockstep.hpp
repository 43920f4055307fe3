#pragma once

#include <penstock/hot/detail/hub_reader.hpp>

#include <cstddef>
#include <unordered_map>

namespace penstock::detail {

/// The readers of one hub in one island. They share one hold, and none gets an element before all
/// have had the one before it. Each is offered it in turn, in the order in which they joined; one
/// that has no demand then takes it later. Only that island touches this.
struct Lockstep {
  /// Where a reader begins that the island makes now. Between elements the oldest member stands for
  /// the island, since as a rule it feeds those that came later.
  [[nodiscard]] HubPosition present() const {
    return emitting != nullptr ? emitting->next + 1 : members.oldest()->next;
  }

  const void* key = nullptr;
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

/// Those of one hub, by island.
struct Locksteps : std::unordered_map<const void*, Lockstep> {};

}  // namespace penstock::detail
