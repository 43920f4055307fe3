#include <penstock/core/engine/link_state.hpp>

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

}  // namespace penstock::detail
