#include <penstock/core/codec/shape.hpp>

#include <penstock/core/codec/encoding.hpp>

#include <algorithm>
#include <charconv>
#include <set>

namespace penstock::detail {
namespace {

bool is_of_a_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

std::string_view last_word_of(std::string_view text) {
  const auto last = std::find_if(text.rbegin(), text.rend(), is_of_a_word);
  const auto before = std::find_if_not(last, text.rend(), is_of_a_word);
  return {before.base(), last.base()};
}

class ShapeParser {
 public:
  explicit ShapeParser(std::string_view text) : rest_(text) {}

  Shape whole() {
    if (rest_.size() > longest_shape) malformed("a shape is too long");
    Shape all = shape(0);
    check(rest_.empty());
    return all;
  }

 private:
  using Kind = Shape::Kind;

  Shape shape(int depth) {
    if (depth > 2 * deepest_type) malformed("a shape nests too deep");
    const char* const start = rest_.data();
    Shape parsed;
    if (skip("\"")) {
      parsed.kind = Kind::text;
      skip_quoted();
    } else if (skip("{")) {
      fields(parsed, depth);
    } else {
      parsed.word = word();
      skip("<") ? arguments(parsed, depth) : simple(parsed);
    }
    parsed.text = {start, rest_.data()};
    return parsed;
  }

  static void simple(Shape& parsed) {
    const std::string_view name = parsed.word;
    if (name == "bytes") {
      parsed.kind = Kind::text;
    } else if (name == "bool") {
      parsed.kind = Kind::flag;
    } else if (name == "char") {
      parsed.size = 1;
    } else {
      check(name.starts_with('i') || name.starts_with('u') || name.starts_with('f'));
      const std::size_t bits = number(name.substr(1));
      check(bits == 8 || bits == 16 || bits == 32 || bits == 64);
      parsed.size = bits / 8;
    }
  }

  void arguments(Shape& parsed, int depth) {
    const std::string_view name = parsed.word;
    parsed.parts.push_back(shape(depth + 1));
    if (name == "list" || name == "set" || name == "map") {
      parsed.kind = Kind::list;
    } else if (name == "optional") {
      parsed.kind = Kind::optional;
    } else if (name == "array") {
      parsed.kind = Kind::array;
      check(skip(", "));
      parsed.size = number(word());
    } else if (name == "variant") {
      parsed.kind = Kind::variant;
      while (skip(", ")) parsed.parts.push_back(shape(depth + 1));
    } else {  // it lies in bytes as its one part does
      check(name == "enum" || name == "duration" || name == "date" || name == "time");
      parsed.kind = Kind::tuple;
      if (name == "duration") check(skip(", ") && !word().empty() && skip("/") && !word().empty());
    }
    check(skip(">"));
  }

  void fields(Shape& parsed, int depth) {
    parsed.kind = Kind::record;
    if (skip("}")) return;
    std::set<std::string_view> names;
    do {
      const std::string_view name = field_name();
      if (!name.empty()) names.insert(name);
      parsed.parts.push_back(shape(depth + 1));
      parsed.parts.back().field = name;
    } while (skip(", "));
    check(skip("}") && (names.empty() || names.size() == parsed.parts.size()));
    if (names.empty()) parsed.kind = Kind::tuple;
  }

  /// Empty in a tuple.
  std::string_view field_name() {
    const std::string_view before = rest_;
    const std::string_view name = word();
    if (!name.empty() && skip(": ")) return name;
    rest_ = before;
    return {};
  }

  void skip_quoted() {
    while (!skip("\"")) {
      skip("\\");
      check(!rest_.empty());
      rest_.remove_prefix(1);
    }
  }

  std::string_view word() {
    const std::string_view taken{rest_.begin(), std::find_if_not(rest_.begin(), rest_.end(), is_of_a_word)};
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool skip(std::string_view expected) {
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }

  static std::size_t number(std::string_view digits) {
    std::size_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    check(error == std::errc{} && end == digits.data() + digits.size());
    return value;
  }

  static void check(bool condition) {
    if (!condition) malformed("a shape cannot be read");
  }

  std::string_view rest_;
};

}  // namespace

std::string joined_shapes(std::initializer_list<std::string (*)()> shapes) {
  std::string all;
  for (const auto shape : shapes) all += (all.empty() ? "" : ", ") + shape();
  return all;
}

std::string struct_shape(std::initializer_list<SpelledField> fields) {
  std::string all;
  for (const SpelledField& field : fields) {
    all.append(all.empty() ? "" : ", ")
        .append(last_word_of(field.spelling))
        .append(": ")
        .append(field.shape());
  }
  return '{' + all + '}';
}

std::string number_shape(char kind, std::size_t bytes) { return kind + std::to_string(8 * bytes); }

std::string custom_shape(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

Shape Shape::parse(std::string_view text) { return ShapeParser{text}.whole(); }

}  // namespace penstock::detail
