#include <penstock/flow/log.hpp>

#include <sstream>

namespace penstock::detail {

std::string written_by(const std::function<void(std::ostream&)>& write) {
  std::ostringstream text;
  write(text);
  return std::move(text).str();
}

}  // namespace penstock::detail
