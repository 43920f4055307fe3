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

Catalogue::Match Catalogue::find(const Open& request) const {
  const std::shared_ptr<const Offered> offered = named(request.name);
  if (request.pace != Pace::its_own && !request.signature.starts_with("flow(") &&
      !request.signature.starts_with("sink(")) {
    throw std::invalid_argument{"only a flow or a sink can be a shard"};
  }
  try {
    return {offered, Adapters::between(offered->signature, request.signature)};
  } catch (const Malformed& reason) {
    constexpr std::size_t most = 1500;  // so that the reason is within the limit of a message
    throw std::invalid_argument{"it offers \"" + request.name + "\" as " +
                                offered->signature.substr(0, most) + ", and this node asks for " +
                                request.signature.substr(0, most) + " (" + reason.what() + ')'};
  }
}

std::shared_ptr<const Offered> Catalogue::named(const std::string& name) const {
  const std::lock_guard lock{mutex_};
  const auto found = offers_.find(name);
  if (found == offers_.end()) throw std::invalid_argument{"it does not offer \"" + name + '"'};
  return found->second;
}

}  // namespace penstock::remote::detail
