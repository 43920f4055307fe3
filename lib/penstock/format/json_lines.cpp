#include <penstock/format/json_lines.hpp>

#include <simdjson.h>

#include <bit>

namespace penstock::format {

namespace dom = simdjson::dom;
using detail::quote_text;

struct Json::Document {
  dom::document parsed;
  Place place;
};

std::optional<Json> JsonParser::operator()(const Bytes& line, const Place& place) const {
  thread_local dom::parser parser;  // only its scratch space lasts from one line to the next
  auto document = std::make_shared<Json::Document>();
  document->place = place;
  dom::element root;
  if (const auto error = parser.parse_into_document(document->parsed, line.data(), line.size()).get(root)) {
    throw place.error(quote_text(line) + " is not one JSON value: " + simdjson::error_message(error));
  }
  return Json{std::move(document), std::bit_cast<Json::Handle>(root), {}};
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
std::int64_t Json::integer() const { return as<std::int64_t>("a whole number in range"); }
std::uint64_t Json::unsigned_integer() const { return as<std::uint64_t>("a whole number from 0 up"); }
double Json::number() const { return as<double>("a number"); }
bool Json::boolean() const { return as<bool>("true or false"); }
bool Json::is_null() const { return std::bit_cast<dom::element>(handle_).is_null(); }
std::string Json::dump() const { return simdjson::minify(std::bit_cast<dom::element>(handle_)); }
const Place& Json::place() const { return document_->place; }

}  // namespace penstock::format
