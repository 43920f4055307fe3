#pragma once

#include <penstock/core/ack.hpp>
#include <penstock/core/label.hpp>

#include <chrono>
#include <string>
#include <vector>

namespace penstock {
class Context;
}

namespace penstock::detail {

/// Where the elements of a source come from, if that is another stage.
struct Supply {
  const Context* writer = nullptr;
  bool wanted = false;               ///< the source has none, and waits for one
  bool is_pushed_past = false;       ///< its link does not hear what downstream answers
  bool is_all_it_waits_for = false;  ///< though it has a waker for the outside
};

/// What another thread may know of a running stage.
struct LinkState {
  std::string name;
  const Label* label = nullptr;
  bool is_boundary = false;
  bool can_pause = false;
  bool ended = false;       ///< known only while its island is parked
  Ack demand = Ack::pause;  ///< downstream's last answer; the same, and only if it can pause
  // For a search for deadlock, which takes no names.
  const Context* context = nullptr;
  bool waits_for_outside = false;
  Supply supply{};

  void take(const Supply& given) {
    supply = given;
    if (given.is_pushed_past) demand = given.wanted ? Ack::more : Ack::pause;
    if (given.is_all_it_waits_for) waits_for_outside = false;
  }
};

struct IslandState {
  bool nameless = false;
  bool parked = false;
  bool running = false;  ///< if it is neither, it waits for a thread
  std::chrono::nanoseconds running_for{};
  const Label* stage = nullptr;                  ///< the one that it is running, if any
  std::vector<std::vector<LinkState>> chains{};  ///< each from its source on
};

/// Such as `flow::map at a.cpp:3, sink::fold at a.cpp:4`. Boundaries are left out.
std::string names_of_stages(const IslandState& island);
/// The name of `island.stage`, or of all stages if it has yet to enter one.
std::string name_of_running_stage(const IslandState& island);

}  // namespace penstock::detail
