#include <penstock/format/parse.hpp>

#include <algorithm>

namespace penstock {

BadRecord format::Place::error(std::string_view cause) const {
  const std::string input = name && !name->empty() ? *name + ":" : "line ";
  return BadRecord{input + std::to_string(line) + ": " + std::string{cause}};
}

namespace detail {

void Skipped::add_or_throw(const BadRecord& bad) {
  if (!tally_) throw bad;
  if (count_++ == 0) first_ = bad.what();
  tally_->add([&] { return bad.what(); });
}

void Skipped::persist(Archive& archive) {
  archive(count_, first_);
  if (archive.restoring() && tally_ && count_ > 0) tally_->add([this] { return first_; }, count_);
}

std::exception_ptr name_input(const std::exception_ptr& error, const std::string& name) {
  if (!holds<FramingError>(error)) return error;
  return std::make_exception_ptr(BadRecord{(name.empty() ? "" : name + ": ") + describe(error)});
}

void check_text(std::string_view text, const format::Place& place) {
  if (place.line == 1 && text.size() >= 4 && text[1] == '\0' && text[2] != '\0' && text[3] == '\0') {
    throw place.error(
        R"(the text has zero bytes, as UTF-16 has (put format::decode("UTF-16LE") or "UTF-16BE" before the reader))");
  }
  if (is_utf8(text)) return;
  throw place.error(
      R"(the text is not UTF-8 (put format::decode before the reader, with an encoding such as "WINDOWS-1252"))");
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
