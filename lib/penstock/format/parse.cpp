#include <penstock/format/parse.hpp>

namespace penstock {

BadRecord format::Place::error(std::string_view cause) const {
  const std::string input = name && !name->empty() ? *name + ":" : "line ";
  return BadRecord{input + std::to_string(line) + ": " + std::string{cause}};
}

namespace detail {

void skip_or_throw(const BadRecord& bad, const std::optional<Tally>& skip_bad) {
  if (!skip_bad) throw bad;
  skip_bad->add([&] { return bad.what(); });
}

std::exception_ptr name_input(const std::exception_ptr& error, const std::string& name) {
  if (!holds<FramingError>(error)) return error;
  return std::make_exception_ptr(BadRecord{(name.empty() ? "" : name + ": ") + describe(error)});
}

bool tidy_line(Bytes& line) {
  using namespace std::string_view_literals;
  while (line.view().starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  // Some servers pad a log with zero bytes, and DOS tools end a file with Ctrl-Z.
  return line.view().find_first_not_of(" \t\r\0\x1A"sv) != std::string_view::npos;
}

std::string quote_text(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string quoted = "\"";
  for (const char c : text.substr(0, longest)) quoted += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  return quoted + (text.size() > longest ? "...\"" : "\"");
}

}  // namespace detail
}  // namespace penstock
