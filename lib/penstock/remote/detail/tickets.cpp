#include <penstock/remote/detail/tickets.hpp>

#include <unistd.h>

#include <stdexcept>

namespace penstock::remote::detail {

std::string Tickets::issue(std::shared_ptr<Stream> link) {
  std::string code(16, '\0');
  if (::getentropy(code.data(), code.size()) != 0) throw std::invalid_argument{"it gets no random numbers"};
  const std::lock_guard lock{mutex_};
  links_.emplace(code, std::move(link));
  return code;
}

std::shared_ptr<Stream> Tickets::claim(const std::string& code) {
  const std::lock_guard lock{mutex_};
  const auto entry = links_.extract(code);
  return entry ? std::move(entry.mapped()) : nullptr;
}

}  // namespace penstock::remote::detail
