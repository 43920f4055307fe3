#include <penstock/core/marks/starvation.hpp>

#include <penstock/core/log.hpp>

namespace penstock::detail {

bool Starvation::is_overdue(Context& context) {
  if (!since_) since_ = context.now();
  return context.reached(later(*since_, std::chrono::seconds{10}));
}

void Starvation::tell(const Context& context, std::string_view plight) {
  has_told_ = true;
  const std::string name = context.name();
  log_message(name + ' ' + std::string{plight});
  context.chain().run->note_suspect(name + ", which " + std::string{plight});
}

}  // namespace penstock::detail
