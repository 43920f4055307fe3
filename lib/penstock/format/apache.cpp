#include <penstock/format/apache.hpp>

#include <penstock/format/detail/calendar.hpp>

#include <cstring>

namespace penstock::format {
namespace {

using detail::digits_at;
using detail::quote_text;
constexpr auto npos = std::string_view::npos;

/// Takes the fields of a line from its front.
class FieldCursor {
 public:
  FieldCursor(std::string_view line, const Place& place)
      : rest_(detail::without_blanks(line)), place_(place) {}

  [[nodiscard]] bool at_quote() const { return rest_.starts_with('"'); }

  std::string_view word(const char* what) {
    if (rest_.empty()) lacks(what);
    std::size_t length = 1;
    while (length < rest_.size() && rest_[length] != ' ') ++length;
    return take(0, length, length);
  }

  /// A user's name may have spaces in it.
  std::string_view up_to_bracket(const char* what) {
    std::size_t bracket = 2;
    while (bracket < rest_.size() && (rest_[bracket] != '[' || rest_[bracket - 1] != ' ')) ++bracket;
    if (bracket >= rest_.size()) lacks(what);
    return take(0, bracket - 1, bracket);
  }

  std::string_view bracketed(const char* what) {
    const std::size_t end = rest_.find(']');
    if (end == npos) lacks(what);
    return take(1, end, end + 1);
  }

  std::string_view quoted(const char* what) {
    std::size_t end = at_quote() ? rest_.find('"', 1) : npos;
    while (end != npos && escaped(end)) end = rest_.find('"', end + 1);
    if (end == npos) lacks(what);
    return take(1, end, end + 1);
  }

 private:
  [[nodiscard]] bool escaped(std::size_t at) const {
    bool odd = false;
    while (rest_[--at] == '\\') odd = !odd;
    return odd;
  }

  std::string_view take(std::size_t from, std::size_t to, std::size_t used) {
    const std::string_view field{rest_.data() + from, to - from};
    while (used < rest_.size() && rest_[used] == ' ') ++used;
    rest_.remove_prefix(used);
    return field;
  }

  [[noreturn]] void lacks(const char* what) const {
    throw place_.error(std::string{"expected "} + what + " of an access log, but found " +
                       (rest_.empty() ? "the end of the line" : quote_text(rest_)));
  }

  std::string_view rest_;
  const Place& place_;
};

/// When the day of `31/May/2024:23:59:00 +0200` began.
std::optional<std::chrono::sys_seconds> midnight_of(std::string_view text) {
  constexpr std::string_view months = "JanFebMarAprMayJunJulAugSepOctNovDec";
  if (text.size() != 26 || text[2] != '/' || text[6] != '/' || text[11] != ':' || text[20] != ' ') return {};
  const std::size_t name = months.find(text.substr(3, 3));
  if (name == npos || name % 3 != 0) return {};
  const int month = static_cast<int>(name / 3) + 1;
  const auto day = detail::calendar_day(digits_at(text, 7, 4), month, digits_at(text, 0, 2));
  const int zone = digits_at(text, 22, 4);
  if (!day || zone < 0 || zone > 2359 || zone % 100 > 59 || (text[21] != '+' && text[21] != '-')) return {};
  const std::chrono::minutes offset{zone / 100 * 60 + zone % 100};
  return *day - (text[21] == '+' ? offset : -offset);
}

/// For a line with a word too many at its start, which has made the identity a part of the user.
void drop_virtual_host(ApacheEntry& entry, const Place& place) {
  const std::size_t colon = entry.client.rfind(':');
  if (colon == npos || !detail::finite_number<std::uint16_t>(entry.client.substr(colon + 1))) {
    throw place.error(quote_text(entry.client) + " comes before the client, where only HOST:PORT may");
  }
  entry.client = entry.identity;
  entry.identity = entry.user.substr(0, 1);
  entry.user.remove_prefix(2);
}

void split_request(ApacheEntry& entry) {
  const std::size_t space = entry.request.find(' ');
  if (space == npos) return;
  entry.method = entry.request.substr(0, space);
  entry.target = entry.request.substr(space + 1);
  const std::size_t last = entry.target.rfind(' ');
  if (last == npos) return;
  entry.protocol = entry.target.substr(last + 1);
  entry.target = entry.target.substr(0, last);
}

}  // namespace

std::optional<ApacheEntry> ApacheParser::operator()(Bytes line, const Place& place) {
  std::optional<ApacheEntry> result{std::in_place};
  ApacheEntry& entry = *result;
  entry.line = std::move(line);
  FieldCursor fields{entry.line, place};
  entry.client = fields.word("the client");
  entry.identity = fields.word("the identity");
  entry.user = fields.up_to_bracket("the user and the [time]");
  if (entry.identity != "-" && entry.user.size() > 2 && entry.user.starts_with("- "))
    drop_virtual_host(entry, place);
  entry.time = read_time(fields.bracketed("the [time]"), place);
  entry.request = fields.quoted("the \"request\"");
  split_request(entry);

  const std::string_view status = fields.word("the status");
  entry.status = status.size() == 3 ? digits_at(status, 0, 3) : -1;
  if (entry.status < 0) throw place.error("the status " + quote_text(status) + " is not three digits");
  const std::string_view size = fields.word("the size");
  const auto bytes = size == "-" ? std::uint64_t{0} : detail::finite_number<std::uint64_t>(size);
  if (!bytes) throw place.error("the size " + quote_text(size) + " is not a number");
  entry.size = *bytes;

  if (fields.at_quote()) {
    entry.referrer = fields.quoted("the \"referrer\"");
    entry.agent = fields.quoted("the \"user agent\"");
  }
  return result;
}

std::chrono::sys_seconds ApacheParser::read_time(std::string_view text, const Place& place) {
  constexpr std::size_t hour = 12, zone = 20, end = 26;
  const bool same_day = text.size() == end && last_stamp_.size() == end &&
                        std::memcmp(text.data(), last_stamp_.data(), hour) == 0 &&
                        std::memcmp(&text[zone], &last_stamp_[zone], end - zone) == 0;
  if (!same_day) {
    midnight_ = midnight_of(text);
    last_stamp_ = text;
  }
  if (const auto time = midnight_ ? detail::time_of_day(text.substr(hour, zone - hour)) : std::nullopt) {
    return *midnight_ + *time;
  }
  throw place.error("the time " + quote_text(text) + " is not one such as 31/May/2024:23:59:00 +0200" +
                    detail::calendar_years);
}

}  // namespace penstock::format
