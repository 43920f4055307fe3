#include <penstock/guard/connection.hpp>

#include <penstock/guard/detail/device_news.hpp>

#include <array>
#include <ostream>

namespace penstock {

std::string ConnectionState::text() const {
  constexpr std::array names{"connecting", "connected", "disconnected", "closed"};
  return names.at(phase);
}

Source<ConnectionState> detail::states_of(const std::shared_ptr<GuardHandle>& guard, const Where& where) {
  return listen_to(guard, guard->news().states, {"Guard::state", where}, 64, Overflow::drop_head);
}

std::ostream& operator<<(std::ostream& out, const ConnectionState& state) { return out << state.text(); }

}  // namespace penstock
