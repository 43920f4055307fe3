#include <penstock/guard/connection.hpp>

#include <array>
#include <ostream>

namespace penstock {

std::ostream& operator<<(std::ostream& out, const ConnectionState& state) {
  constexpr std::array names{"connecting", "connected", "disconnected", "closed"};
  return out << names.at(state.phase);
}

}  // namespace penstock
