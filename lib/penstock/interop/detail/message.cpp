#include <penstock/interop/detail/message.hpp>

#include <caf/sec.hpp>

#include <string>

namespace penstock::detail {

ActorError wrong_type(const char* what, const caf::message& content) {
  constexpr std::size_t most_shown = 200;
  std::string shown = to_string(content);
  if (shown.size() > most_shown) shown.replace(most_shown, std::string::npos, "...");
  const std::string text = std::string{what} + " " + shown + " has the wrong type";
  return {text, caf::make_error(caf::sec::unexpected_message, text)};
}

}  // namespace penstock::detail
