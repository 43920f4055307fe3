#pragma once

// What the text formats share: how a bad record is reported, and a flow for formats of a record a line.

#include <penstock/format/detail/text.hpp>
#include <penstock/format/framing.hpp>
#include <penstock/format/tally.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace penstock {

/// A record is malformed, or lacks a field that was asked for. Such as `app.log:12: the cause`.
struct BadRecord : Error {
  using Error::Error;
};

namespace format {

struct Options {
  std::string name{};                              ///< of the input, for messages
  std::optional<Tally> skip_bad{};                 ///< if given, a bad record is counted there and skipped
  Count max_length = framing::default_max_length;  ///< of a record; a longer one fails even so
};

/// Where a record begins.
struct Place {
  std::shared_ptr<const std::string> name;
  std::uint64_t line = 0;

  /// A `BadRecord` with this place and `cause`.
  [[nodiscard]] BadRecord error(std::string_view cause) const;
};

}  // namespace format

namespace detail {

/// One stage's share of a `skip_bad` tally, which other stages may add to as well.
class Skipped {
 public:
  explicit Skipped(std::optional<Tally> skip_bad) : tally_(std::move(skip_bad)) {}

  /// Counts the record if bad ones are to be skipped, and throws it if not.
  void add_or_throw(const BadRecord& bad);
  void persist(Archive& archive);

 private:
  std::optional<Tally> tally_;
  std::uint64_t count_ = 0;
  std::string first_;
};

/// A `FramingError` as a `BadRecord` that names the input; any other error as it is.
std::exception_ptr name_input(const std::exception_ptr& error, const std::string& name);
/// Throws `BadRecord` unless `text` is UTF-8.
void check_text(std::string_view text, const format::Place& place);
/// Strips padding, and byte-order marks, which joined files have in the middle. Returns false if it is blank.
bool tidy_line(Bytes& line);

template <class Parser>
using ParsedBy = typename ResultOf<Parser, Bytes, const format::Place&>::value_type;

template <std::same_as<Bytes> In, class Parser>
class ParseLines : public Stage<In, ParsedBy<Parser>> {
 public:
  static constexpr bool needs_checkpoints = Persists<Parser>;

  ParseLines(Parser parser, format::Options options)
      : parser_(std::move(parser)),
        skipped_(std::move(options.skip_bad)),
        place_{std::make_shared<const std::string>(std::move(options.name))} {}

  Ack push(Bytes&& line, auto& next) try {
    ++place_.line;
    const bool plain = !line.empty() && static_cast<signed char>(line.view().front()) > ' ';
    if (!plain && !tidy_line(line)) return Ack::more;
    check_text(line, place_);
    auto record = parser_(std::move(line), std::as_const(place_));
    return record ? next.push(std::move(*record)) : Ack::more;
  } catch (const BadRecord& bad) {
    skipped_.add_or_throw(bad);
    return Ack::more;
  }

  void fail(const std::exception_ptr& error, auto& next) { next.fail(name_input(error, *place_.name)); }

  void persist(Archive& archive) {
    archive(place_.line);
    skipped_.persist(archive);
    if constexpr (Persists<Parser>) {
      parser_.persist(archive);
    } else if constexpr (!Stateless<Parser, Bytes, const format::Place&> &&
                         !requires { requires Parser::stateless; }) {
      archive.refuse("has a parser that may keep state (make it const, or give it a persist hook)");
    }
  }

 private:
  Parser parser_;
  Skipped skipped_;
  format::Place place_;
};

template <class Parser>
auto parse_lines(const Label& label, Parser parser, format::Options options) {
  auto lines = framing::lines({.max_length = options.max_length}, label.where);
  return std::move(lines) | flow::make<ParseLines, Parser>(label, std::move(parser), std::move(options));
}

}  // namespace detail

namespace format {

/// Reads a format of your own, of a record a line. `parser(line, place)` returns a `std::optional` of
/// the record, or throws `place.error(cause)`. It is not given blank lines. A line that is not UTF-8 is a
/// `BadRecord`. For checkpoints, a parser that keeps state has a `persist` hook, as a stage has.
///
///     source::single(Bytes{"ok\n\nno\n"}) |
///         format::parse_lines([](Bytes line, const format::Place& place) {
///           return line == "ok" ? std::optional{1} : throw place.error("not ok");
///         }, {.name = "my.log"})   // 1 fails: my.log:3: not ok
///
/// Emits          each record
/// Backpressures  until the chunk's lines are used up
/// Completes      when upstream has, after the last line
/// Cancels        when downstream does
/// Holds          one chunk, and up to `max_length` of a line
template <std::move_constructible Parser>
auto parse_lines(Parser parser, Options options = {}, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(Parser)
  PENSTOCK_NEED_FUNCTION("format::parse_lines", "the parser", "(Bytes, const format::Place&)", Parser, Bytes,
                         const Place&)
  PENSTOCK_NEED(
      "format::parse_lines: the parser must return a std::optional",
      requires { typename detail::ParsedBy<Parser>; })
  return detail::parse_lines({"format::parse_lines", where}, std::move(parser), std::move(options));
}

}  // namespace format
}  // namespace penstock
