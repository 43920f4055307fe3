#include <penstock/format/parse.hpp>

#include <algorithm>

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
  // A log that was truncated while open has zero bytes before a line, and DOS tools end a file with Ctrl-Z.
  using namespace std::string_view_literals;
  for (;;) {
    line.remove_prefix(std::min(line.view().find_first_not_of("\0\x1A"sv), line.size()));
    if (!line.view().starts_with(utf8_mark)) break;
    line.remove_prefix(utf8_mark.size());
  }
  return line.view().find_first_not_of(" \t\r\0\x1A"sv) != std::string_view::npos;
}

}  // namespace detail
}  // namespace penstock
