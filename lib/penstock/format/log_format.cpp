#include <penstock/format/log_format.hpp>

#include <penstock/format/detail/log_layout.hpp>

#include <algorithm>
#include <array>
#include <ctime>
#include <span>
#include <stdexcept>

namespace penstock::detail {
namespace {

/// A time that `strftime` wrote, in one field or in several.
class TimeParts {
 public:
  /// Reads the start of `text`, and gives the length of what fits `pattern`, or npos.
  std::size_t read(std::string_view text, const std::string& pattern) {
    std::array<char, 128> terminated{};
    text.copy(terminated.data(), terminated.size() - 1);
    const char* const end = strptime(terminated.data(), pattern.c_str(), &parts_);
    return end == nullptr ? text.npos : static_cast<std::size_t>(end - terminated.data());
  }

  [[nodiscard]] std::optional<CalendarTime> time(UtcOffset assumed) const {
    const auto day = calendar_day(parts_.tm_year + 1900, parts_.tm_mon + 1, parts_.tm_mday);
    const auto time = time_of_day(parts_.tm_hour, parts_.tm_min, parts_.tm_sec);
    if (!day || !time) return std::nullopt;
    return *day + *time - (assumed ? *assumed : std::chrono::seconds{parts_.tm_gmtoff});
  }

 private:
  std::tm parts_{};
};

/// Takes the fields of a line from its front, as a layout has them.
class LayoutCursor {
 public:
  LayoutCursor(const LogLayout& layout, std::string_view line, const format::Place& place)
      : fields_(layout.fields), rest_(line), place_(place) {
    if (!take_prefix(rest_, layout.start)) lacks(quote_text(layout.start));
  }

  [[nodiscard]] bool done() const { return fields_.empty(); }
  [[nodiscard]] const LogField& field() const { return fields_.front(); }
  [[nodiscard]] const TimeParts& time_parts() const { return time_parts_; }

  /// Gives the text of `field()`, and moves on to the next.
  std::string_view take() {
    const std::size_t end = length();
    std::string_view after = rest_.substr(std::min(end, rest_.size()));
    if (end == rest_.npos || !take_prefix(after, field().follower)) lacks_field();
    const std::string_view text = std::exchange(rest_, after).substr(0, end);
    fields_ = fields_.subspan(1);
    if (done() && !without_blanks(rest_).empty()) lacks("the end of the line");
    return text;
  }

 private:
  /// Of the next field, or npos.
  std::size_t length() {
    using enum LogField::Role;
    const LogField& next = field();
    if (next.role == time_part) return time_parts_.read(rest_, next.pattern);
    if (!next.pattern.empty()) return TimeParts{}.read(rest_, next.pattern);
    if (next.follower.empty()) return rest_.find_last_not_of(' ') + 1;
    if (next.role == user) return user_length();
    if (next.follower.front() == '"') return find_unescaped(rest_, '"', 0);
    if (next.role == client && same_text(next.follower, ":")) {
      // An address of IPv6 has colons of its own.
      const std::size_t last = rest_.rfind(':', rest_.find_first_not_of("0123456789abcdef:."));
      if (last != rest_.npos) return last;
    }
    return find(next.follower, next.follower.front() == ' ' ? past_own_spaces() : 0);
  }

  /// A user's name may hold any text but a quote, even its own follower.
  [[nodiscard]] std::size_t user_length() const {
    const std::string& follower = field().follower;
    if (has_prefix(rest_, "\"\"") && has_prefix(rest_.substr(2), follower)) return 2;
    if (follower.front() == '"') return find_unescaped(rest_, '"', 0);
    if (field().landmark.empty()) return find(follower, 0);
    const std::string_view before = rest_.substr(0, find(field().landmark, 0));
    for (std::size_t at = before.size(); at-- > 0;) {
      if (before[at] == follower.front() && has_prefix(before.substr(at), follower)) return at;
    }
    return before.npos;
  }

  [[nodiscard]] std::size_t past_own_spaces() const {
    std::size_t at = 0;
    for (int space = 0; space < field().spaces; ++space) at = std::min(rest_.find(' ', at), rest_.size()) + 1;
    if (!field().is_list) return at;
    // nginx puts a colon between the lists of two groups of servers.
    at = list_length(rest_);
    while (field().role == LogField::Role::none && has_prefix(rest_.substr(at), " : ")) {
      at += 3 + list_length(rest_.substr(at + 3));
    }
    return at;
  }

  [[nodiscard]] std::size_t find(std::string_view text, std::size_t from) const {
    std::size_t at = rest_.find(text.front(), from);
    while (at != rest_.npos && !has_prefix(rest_.substr(at), text)) at = rest_.find(text.front(), at + 1);
    return at;
  }

  [[noreturn]] void lacks_field() const {
    lacks(field().name + (field().follower.empty() ? "" : " and then " + quote_text(field().follower)));
  }

  [[noreturn]] void lacks(const std::string& what) const {
    throw place_.error("expected " + what + ", as the log's format has it, but found " +
                       (rest_.empty() ? "the end of the line" : quote_text(rest_)));
  }

  std::span<const LogField> fields_;
  std::string_view rest_;
  const format::Place& place_;
  TimeParts time_parts_;
};

Duration read_decimals(std::string_view digits, const format::Place& place) {
  const int value = digits.size() == 3 || digits.size() == 6 ? digits_at(digits, 0, digits.size()) : -1;
  if (value < 0)
    throw place.error("the decimals " + quote_text(digits) + " of the time are not 3 or 6 digits");
  return std::chrono::microseconds{digits.size() == 3 ? value * 1000 : value};
}

/// For the roles that need nothing but their own text.
void store(LogField::Role role, std::string_view text, format::ApacheEntry& entry,
           const format::Place& place) {
  using enum LogField::Role;
  switch (role) {
    case client:
      read_client(text, entry, place);
      break;
    case forwarded:
      entry.forwarded = text;
      break;
    case host:
      entry.host = text;
      break;
    case identity:
      entry.identity = text;
      break;
    case user:
      entry.user = user_name(text);
      break;
    case request:
      read_request(text, entry);
      break;
    case method:
      entry.method = text;
      break;
    case target:
      entry.target = text;
      break;
    case protocol:
      entry.protocol = text;
      break;
    case status:
      entry.status = read_status(text, place);
      break;
    case size:
      entry.size = read_size(text, place);
      break;
    case referrer:
      entry.referrer = text;
      break;
    case agent:
      entry.agent = text;
      break;
    default:
      break;
  }
}

}  // namespace
}  // namespace penstock::detail

namespace penstock::format {

LogFormat::LogFormat(std::string_view text, std::optional<std::chrono::minutes> utc_offset)
    : layout_(std::make_shared<const detail::LogLayout>(text)), utc_offset_(utc_offset) {
  const bool names_zone = std::ranges::any_of(layout_->fields, [](const detail::LogField& field) {
    return field.pattern.find("%z") != field.pattern.npos;
  });
  if (names_zone) utc_offset_.reset();
  require(
      names_zone || utc_offset || !layout_->has(detail::LogField::Role::time_part),
      "format::LogFormat has a time that names no zone (give it the server's offset from UTC, such as 0h)");
}

std::string_view LogFormat::field(const ApacheEntry& entry, std::string_view name) const {
  const Place unknown;
  for (detail::LayoutCursor cursor{*layout_, entry.line, unknown}; !cursor.done(); cursor.take()) {
    if (cursor.field().name == name) return cursor.take();
  }
  std::string message = "the log's format has no field " + detail::quote_text(name) + "; it has";
  for (const detail::LogField& field : layout_->fields) message.append(" ").append(field.name);
  throw std::invalid_argument{message};
}

void LogFormat::read(ApacheEntry& entry, detail::LogTimeReader& times, const Place& place) const {
  using enum detail::LogField::Role;
  std::optional<std::string_view> parts;  // from the first to the last field with a part of the time
  std::optional<Duration> fraction;
  detail::LayoutCursor cursor{*layout_, entry.line, place};
  while (!cursor.done()) {
    const auto role = cursor.field().role;
    const std::string_view text = cursor.take();
    if (role == time) entry.time = times.read(text, place);
    if (role == time_part) parts = std::string_view{parts.value_or(text).begin(), text.end()};
    if (role == time_fraction) fraction = detail::read_decimals(text, place);
    detail::store(role, text, entry, place);
  }
  if (parts) {
    const auto whole = cursor.time_parts().time(utc_offset_);
    if (!whole)
      throw place.error("the time " + detail::quote_text(*parts) + " has no date" + detail::calendar_years);
    entry.time = *whole;
  }
  if (fraction) entry.time = std::chrono::floor<std::chrono::seconds>(entry.time) + *fraction;
  if (entry.client.empty() && !entry.forwarded.empty()) detail::read_client(entry.forwarded, entry, place);
  if (!entry.client.empty() && detail::is_displaced(entry)) {
    throw place.error("the line has more words around its client than the log's format has");
  }
}

}  // namespace penstock::format
