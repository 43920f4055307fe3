#include <penstock/inspect/snapshot.hpp>

#include <penstock/core/protocol/link_state.hpp>
#include <penstock/core/scheduler/island.hpp>
#include <penstock/core/scheduler/waiting.hpp>
#include <penstock/inspect/detail/text.hpp>

#include <algorithm>
#include <ostream>
#include <ranges>
#include <thread>

namespace penstock::inspect {
namespace {

using namespace std::chrono_literals;
using detail::Island;
using detail::IslandState;
using detail::LinkState;
using Reason = Wait::Reason;

/// A stage notes downstream's answer only when it is asked `ready`, and not as elements pass.
void ask_afresh(const Engine::Runs& runs) {
  std::vector<std::shared_ptr<Island>> woken;
  for (const auto& run : runs) {
    run->for_each_island([&](Island& island) {
      if (auto parked = island.wake_if_parked()) woken.push_back(std::move(parked));
    });
  }
  const auto settled = [&] {
    std::erase_if(woken, [](const auto& island) { return island->at_rest(); });
    return woken.empty();
  };
  const TimePoint deadline = std::chrono::steady_clock::now() + 100ms;
  if (auto* pump = detail::Pump::current()) {
    pump->settle_until(settled, deadline);
    return;
  }
  while (!settled() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(200us);
}

/// The last stage to say `pause` of its own accord, unless that is only a boundary.
std::optional<Wait> wait_of(const std::vector<LinkState>& chain) {
  const LinkState* culprit = nullptr;
  for (auto link = chain.rbegin(); link != chain.rend() && !link->ended; ++link) {
    if (!link->can_pause) continue;
    if (culprit != nullptr && link->demand != Ack::more) break;
    culprit = &*link;
  }
  if (culprit == nullptr || culprit->is_boundary) return {};
  return Wait{culprit == &chain.front() ? Reason::no_element : Reason::holding_back, culprit->name};
}

StreamState state_of(detail::Run& run) {
  std::vector<IslandState> islands;
  run.for_each_island([&](Island& island) { islands.push_back(island.state()); });
  StreamState stream;
  for (const IslandState& island : islands | std::views::reverse) {
    for (const auto& chain : island.chains) {
      for (const LinkState& link : chain) {
        if (!link.is_boundary) stream.stages.push_back(link.name);
      }
      if (const auto wait = wait_of(chain); wait && island.parked) stream.waits.push_back(*wait);
    }
    if (island.parked || island.chains.empty()) continue;
    stream.waits.push_back(island.running
                               ? Wait{Reason::running, name_of_running_stage(island), island.running_for}
                               : Wait{Reason::no_thread, names_of_stages(island)});
  }
  std::ranges::stable_sort(stream.waits, {}, [](const Wait& wait) {
    return std::pair{wait.reason, -wait.running_for};
  });
  return stream;
}

std::string describe(const Wait& wait) {
  switch (wait.reason) {
    case Reason::running:
      return "has been running for " + std::to_string(wait.running_for / 1ms) + " ms in " + wait.stage;
    case Reason::holding_back:
      return "is held back by " + wait.stage;
    case Reason::no_element:
      return "waits for an element from " + wait.stage;
    case Reason::no_thread:
      break;
  }
  return "waits for a thread to run " + wait.stage;
}

}  // namespace

Snapshot snapshot(Engine& engine) {
  Engine::Runs runs = engine.runs();
  std::ranges::reverse(runs);
  return detail::survey::snapshot_of(runs);
}

std::ostream& operator<<(std::ostream& out, const Snapshot& snapshot) {
  if (snapshot.streams.empty()) return out << "No stream is running.\n";
  std::size_t number = 0;
  for (const StreamState& stream : snapshot.streams) {
    const std::string subject = detail::survey::join("Stream ", ++number, ' ');
    for (const Wait& wait : stream.waits) out << subject << describe(wait) << '\n';
    if (stream.waits.empty())
      out << subject << "is starting or ending, or waits for its work on another thread\n";
  }
  return out;
}

}  // namespace penstock::inspect

namespace penstock::detail::survey {

inspect::Snapshot snapshot_of(const Engine::Runs& runs) {
  inspect::ask_afresh(runs);
  inspect::Snapshot all;
  for (const auto& run : runs) all.streams.push_back(inspect::state_of(*run));
  return all;
}

}  // namespace penstock::detail::survey
