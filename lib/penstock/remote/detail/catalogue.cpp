#include <penstock/remote/detail/catalogue.hpp>

namespace penstock::remote::detail {

void Catalogue::add(const std::string& name, Offered offered) {
  auto shared = std::make_shared<const Offered>(std::move(offered));
  const std::lock_guard lock{mutex_};
  if (!offers_.try_emplace(name, shared).second)
    throw std::invalid_argument{'"' + name + "\" is already offered"};
}

std::map<std::string, std::string> Catalogue::signatures() const {
  std::map<std::string, std::string> all;
  const std::lock_guard lock{mutex_};
  for (const auto& [name, offered] : offers_) all.emplace(name, offered->signature);
  return all;
}

std::shared_ptr<const Offered> Catalogue::find(const Open& request) const {
  const std::lock_guard lock{mutex_};
  const auto found = offers_.find(request.name);
  if (found == offers_.end()) throw std::invalid_argument{"it does not offer \"" + request.name + '"'};
  if (found->second->signature == request.signature) return found->second;
  throw std::invalid_argument{"it offers \"" + request.name + "\" as " + found->second->signature +
                              ", and this node asks for " + request.signature};
}

}  // namespace penstock::remote::detail
