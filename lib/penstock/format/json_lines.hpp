#pragma once

#include <penstock/format/parse.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace penstock::format {

/// A JSON value. Copies and parts share its line's document. Asking for what is not there, or for the
/// wrong type, throws a `BadRecord` with the file and the line.
class Json {
 public:
  /// The member of an object; the first, if several have this name.
  [[nodiscard]] Json operator[](std::string_view name) const;
  [[nodiscard]] std::optional<Json> find(std::string_view name) const;
  /// The names of an object's members, in order.
  [[nodiscard]] std::vector<std::string_view> names() const;
  /// The elements of an array.
  [[nodiscard]] std::vector<Json> elements() const;

  /// The view is valid while any value of the same line is.
  [[nodiscard]] std::string_view text() const;
  /// A whole number beyond 64 bits fails here, and not when its line is parsed.
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] std::uint64_t unsigned_integer() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] bool is_null() const;
  /// Reads a string as `Record::time` reads a field.
  [[nodiscard]] std::chrono::sys_time<Duration> time(
      std::optional<std::chrono::minutes> utc_offset = std::nullopt) const;

  /// As JSON, with no blanks.
  [[nodiscard]] std::string dump() const;
  [[nodiscard]] const Place& place() const;

  /// For a buffer's `detail::Scale`: it weighs as much as the document that it keeps alive.
  void weigh_on(auto& scale) const { scale.add_bytes(document_size()); }

 private:
  friend struct JsonParser;
  struct Document;
  using Handle = std::array<std::uintptr_t, 2>;  // simdjson's element, which this header does not name

  Json(std::shared_ptr<const Document> document, Handle handle, std::string_view name)
      : document_(std::move(document)), handle_(handle), name_(name) {}

  [[nodiscard]] std::size_t document_size() const;
  template <class T>
  T as(const char* expected) const;
  [[nodiscard]] BadRecord bad_value(std::string_view shown, std::string_view why) const;
  /// The digits, if it is a whole number beyond 64 bits.
  [[nodiscard]] std::optional<std::string_view> huge_integer() const;

  std::shared_ptr<const Document> document_;
  Handle handle_;
  std::string_view name_;  // of the member that it is, or is in
};

/// The parser of `format::json_lines`, for `parse_lines`.
struct JsonParser {
  std::optional<Json> operator()(const Bytes& line, const Place& place) const;
};

/// Reads JSON Lines, by simdjson. A line that is not one valid JSON value is a `BadRecord`, unless
/// `skip_bad` is given.
///
///     source::single(Bytes{R"({"user": {"id": 7}})"}) | format::json_lines() |
///         flow::map([](format::Json line) { return line["user"]["id"].integer(); })   // 7
///
/// Emits          a `Json` for each line
/// Backpressures  until the chunk's lines are used up
/// Completes      when upstream has, after the last line
/// Cancels        when downstream does
/// Holds          one chunk, and up to `max_length` of a line, which takes up to 15 times that to parse
inline auto json_lines(Options options = {}, Where where = Where::current()) {
  return detail::parse_lines({"format::json_lines", where}, JsonParser{}, std::move(options));
}

}  // namespace penstock::format
