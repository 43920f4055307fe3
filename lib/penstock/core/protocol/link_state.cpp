#include <penstock/core/protocol/link_state.hpp>

namespace penstock::detail {

std::string names_of_stages(const IslandState& island) {
  std::string names;
  for (const auto& chain : island.chains) {
    for (const LinkState& link : chain) {
      if (!link.is_boundary) names.append(names.empty() ? "" : ", ").append(link.name);
    }
  }
  return names;
}

std::string name_of_running_stage(const IslandState& island) {
  if (island.stage == nullptr) return names_of_stages(island);
  // One line can make several stages, which `named` may tell apart. Those of an inner source are not listed.
  const std::string* name = nullptr;
  for (const auto& chain : island.chains) {
    for (const LinkState& link : chain) {
      if (link.label != island.stage) continue;
      if (name != nullptr && *name != link.name) return describe(*island.stage);
      name = &link.name;
    }
  }
  return name != nullptr ? *name : describe(*island.stage);
}

}  // namespace penstock::detail
