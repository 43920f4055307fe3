#include <penstock/format/json_lines.hpp>

#include <simdjson.h>

#include <bit>
#include <new>

namespace penstock::format {

namespace dom = simdjson::dom;
using detail::quote_text;

namespace {

std::string fault_of(std::string_view line, simdjson::error_code error) {
  if (line == "[" || line == "{") return " starts a value of several lines (use framing::json_objects)";
  if (error == simdjson::DEPTH_ERROR) {
    return " nests values more than " + std::to_string(simdjson::DEFAULT_MAX_DEPTH - 1) + " deep";
  }
  if (error == simdjson::NUMBER_ERROR) return " has a number that is malformed, or too large for 64 bits";
  return std::string{" is not one JSON value: "} + simdjson::error_message(error);
}

}  // namespace

struct Json::Document {
  dom::document parsed;
  Place place;
};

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
  const auto error =
      parser.parse_into_document(spare->parsed, line.data(), line.size(), copy_to_pad).get(root);
  if (error == simdjson::MEMALLOC) throw std::bad_alloc{};
  if (error) throw place.error(quote_text(line) + fault_of(line, error));
  return Json{spare, std::bit_cast<Json::Handle>(root), {}};
}

template <class T>
T Json::as(const char* expected) const {
  T value{};
  if (std::bit_cast<dom::element>(handle_).get(value) == simdjson::SUCCESS) return value;
  throw place().error((name_.empty() ? "the value" : std::string{name_}) + " is " + quote_text(dump()) +
                      ", which is not " + expected);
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

std::string_view Json::text() const { return as<std::string_view>("a string"); }
std::int64_t Json::integer() const { return as<std::int64_t>("a whole number in range, in digits alone"); }
std::uint64_t Json::unsigned_integer() const {
  return as<std::uint64_t>("a whole number from 0 up, in digits alone");
}
double Json::number() const { return as<double>("a number"); }
bool Json::boolean() const { return as<bool>("true or false"); }
bool Json::is_null() const { return std::bit_cast<dom::element>(handle_).is_null(); }
std::string Json::dump() const { return simdjson::minify(std::bit_cast<dom::element>(handle_)); }
const Place& Json::place() const { return document_->place; }

}  // namespace penstock::format
