#include <penstock/format/json_lines.hpp>

#include <penstock/format/detail/calendar.hpp>
#include <penstock/format/detail/json_words.hpp>

#include <simdjson.h>

#include <bit>
#include <new>

namespace penstock::format {

namespace dom = simdjson::dom;
using detail::quote_text;

namespace {

std::string fault_of(std::string_view line, simdjson::error_code error) {
  if (line == "[" || line == "{") return " starts a value of several lines (use framing::json_objects)";
  if (line.starts_with("//") || line.starts_with('#') || line.starts_with("```")) {
    return " is a comment or a code fence, which JSON Lines does not allow (remove it)";
  }
  if (error == simdjson::DEPTH_ERROR) {
    return " nests values more than " + std::to_string(simdjson::DEFAULT_MAX_DEPTH - 1) + " deep";
  }
  if (const auto word = detail::non_finite_word(line)) {
    return " has " + std::string{*word} + ", which JSON does not allow (write null in its place)";
  }
  if (error == simdjson::NUMBER_ERROR) return " has a number that is malformed, or too large";
  return std::string{" is not one JSON value: "} + simdjson::error_message(error);
}

}  // namespace

struct Json::Document {
  dom::document parsed;
  Place place;
  bool has_huge_integers = false;  // which are there as marked strings
};

std::size_t Json::document_size() const {
  constexpr std::size_t room_for_each_byte = 10;  // of a line, in simdjson's tape and its buffer of strings
  return document_ ? sizeof(Document) + room_for_each_byte * document_->parsed.capacity() : 0;
}

std::optional<Json> JsonParser::operator()(const Bytes& line, const Place& place) const {
  // Parsing takes some 15 times the room of the line, so a thread keeps that only for short lines.
  constexpr std::size_t short_line_bits = 15;
  struct Workspace {
    dom::parser parser;
    // Each is used again if no value of it was kept. They go by size, so that a short line that is kept
    // does not hold the room of a long one.
    std::array<std::shared_ptr<Json::Document>, short_line_bits + 1> documents;
  };
  thread_local Workspace usual;
  std::optional<Workspace> own;
  const auto bits = static_cast<std::size_t>(std::bit_width(line.size()));
  auto& [parser, documents] = bits <= short_line_bits ? usual : own.emplace();
  auto& spare = documents[std::min(bits, short_line_bits)];

  if (spare.use_count() != 1) spare = std::make_shared<Json::Document>();
  // Unlike `use_count`, dropping a reference orders what follows after other threads' reading.
  std::shared_ptr{spare}.reset();
  if (spare->place.name != place.name) spare->place.name = place.name;
  spare->place.line = place.line;

  constexpr bool copy_to_pad = true;  // simdjson reads past the end of what it is given
  dom::element root;
  const auto parse = [&root](dom::parser& with, Json::Document& into, std::string_view text) {
    return with.parse_into_document(into.parsed, text.data(), text.size(), copy_to_pad).get(root);
  };
  auto error = parse(parser, *spare, line);
  const auto marked = error == simdjson::NUMBER_ERROR ? detail::mark_huge_integers(line) : std::nullopt;
  spare->has_huge_integers = marked.has_value();
  if (marked) error = parse(parser, *spare, *marked);
  if (error == simdjson::MEMALLOC) throw std::bad_alloc{};
  if (error) throw place.error(quote_text(line) + fault_of(line, error));
  return Json{spare, std::bit_cast<Json::Handle>(root), {}};
}

template <class T>
T Json::as(const char* expected) const {
  T value{};
  if (std::bit_cast<dom::element>(handle_).get(value) == simdjson::SUCCESS) return value;
  std::string_view text;
  if (!huge_integer() && std::bit_cast<dom::element>(handle_).get(text) == simdjson::SUCCESS) {
    throw bad_value(text, std::string{"which is a string, and not "} + expected);
  }
  throw bad_value(dump(), std::string{"which is not "} + expected);
}

BadRecord Json::bad_value(std::string_view shown, std::string_view why) const {
  return place().error(std::string{name_.empty() ? "the value" : name_} + " is " + quote_text(shown) + ", " +
                       std::string{why});
}

std::optional<std::string_view> Json::huge_integer() const {
  std::string_view text;
  if (!document_->has_huge_integers || std::bit_cast<dom::element>(handle_).get(text)) return std::nullopt;
  return detail::marked_integer(text);
}

std::optional<Json> Json::find(std::string_view name) const {
  for (const auto [key, value] : as<dom::object>("an object")) {
    if (key == name) return Json{document_, std::bit_cast<Handle>(value), key};
  }
  return std::nullopt;
}

Json Json::operator[](std::string_view name) const {
  if (auto member = find(name)) return std::move(*member);
  throw place().error("there is no field " + quote_text(name) +
                      (name_.empty() ? "" : " in " + quote_text(name_)));
}

std::vector<std::string_view> Json::names() const {
  std::vector<std::string_view> all;
  for (const auto member : as<dom::object>("an object")) all.push_back(member.key);
  return all;
}

std::vector<Json> Json::elements() const {
  std::vector<Json> all;
  for (const dom::element element : as<dom::array>("an array")) {
    all.push_back({document_, std::bit_cast<Handle>(element), name_});
  }
  return all;
}

std::string_view Json::text() const {
  if (const auto digits = huge_integer()) throw bad_value(*digits, "which is not a string");
  return as<std::string_view>("a string");
}

std::chrono::sys_time<Duration> Json::time(std::optional<std::chrono::minutes> utc_offset) const {
  const std::string_view written =
      detail::without_blanks(as<std::string_view>("an ISO 8601 time in a string"));
  if (const auto time = detail::iso_time(written, utc_offset)) return *time;
  throw bad_value(huge_integer().value_or(written), detail::why_not_iso_time(written));
}

double Json::number() const {
  const auto digits = huge_integer();
  const auto nearest = digits ? detail::finite_number<double>(*digits) : std::nullopt;
  return nearest ? *nearest : as<double>(digits ? "a number in range" : "a number");
}

std::string Json::dump() const {
  std::string text = simdjson::minify(std::bit_cast<dom::element>(handle_));
  if (document_->has_huge_integers) return detail::unmark_huge_integers(text);
  return text;
}

std::int64_t Json::integer() const { return as<std::int64_t>("a whole number in range, in digits alone"); }
std::uint64_t Json::unsigned_integer() const {
  return as<std::uint64_t>("a whole number from 0 up, in digits alone");
}
bool Json::boolean() const { return as<bool>("true or false"); }
bool Json::is_null() const { return std::bit_cast<dom::element>(handle_).is_null(); }
const Place& Json::place() const { return document_->place; }

}  // namespace penstock::format
