#include <penstock/format/detail/saving.hpp>

#include <penstock/core/protocol/link_base.hpp>

namespace penstock::detail {

bool is_behind_acknowledgements(const Context& context) {
  if (static_cast<const LinkBase&>(context).acknowledging_sources().empty()) return false;
  const auto attributes = context.attributes();
  return !attributes || !attributes->forgettable;
}

void persist_unread(Archive& archive, std::string_view begun, Bytes& rest) {
  std::string unread = std::string{begun}.append(rest);
  archive(unread);
  if (archive.restoring()) rest = Bytes{std::move(unread)};
}

}  // namespace penstock::detail
