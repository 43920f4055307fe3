#include <penstock/format/apache.hpp>

#include <algorithm>
#include <cstring>

namespace penstock::format {
namespace {

using detail::has_port;
using detail::is_address;
using detail::is_host_name;
using detail::quote_text;
constexpr auto npos = std::string_view::npos;

[[noreturn]] void throw_extra(std::string_view words, const char* where, const Place& place) {
  throw place.error(quote_text(words) + " has more than the combined format has " + where +
                    " (for another layout, give format::apache the server's LogFormat)");
}

/// Takes the fields of a line from its front.
class FieldCursor {
 public:
  FieldCursor(std::string_view text, const Place& place) : rest_(text), place_(place) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }

  PENSTOCK_INLINE std::string_view word(const char* what) {
    if (rest_.empty()) lacks(what);
    std::size_t length = 1;
    while (length < rest_.size() && rest_[length] != ' ') ++length;
    return take(0, length, length);
  }

  std::string_view list(const char* what) {
    if (rest_.empty()) lacks(what);
    const std::size_t length = detail::list_length(rest_);
    return take(0, length, length);
  }

  /// A user's name may have spaces and brackets, but its quotes are escaped. So the time is found from its
  /// end, which is just before the quote of the request.
  std::string_view up_to_time() {
    std::size_t quote = rest_.find('"');
    while (quote != npos && !detail::without_blanks(rest_.substr(0, quote)).ends_with(']')) {
      quote = rest_.find('"', quote + 1);
    }
    const void* const bracket = memrchr(rest_.data(), '[', std::min(quote, rest_.size()));
    if (bracket == nullptr) lacks("the client and the [time]");
    const auto length = static_cast<std::size_t>(static_cast<const char*>(bracket) - rest_.data());
    return take(0, length, length);
  }

  PENSTOCK_INLINE std::string_view bracketed(const char* what) {
    const std::size_t end = rest_.find(']');
    if (end == npos) lacks(what);
    return take(1, end, end + 1);
  }

  PENSTOCK_INLINE std::string_view quoted(const char* what) {
    const std::size_t end = detail::has_prefix(rest_, "\"") ? detail::find_unescaped(rest_, '"', 1) : npos;
    if (end == npos) lacks(what);
    return take(1, end, end + 1);
  }

  [[noreturn]] void lacks(const char* what) const {
    throw place_.error(std::string{"expected "} + what + " of an access log, but found " +
                       (rest_.empty() ? "the end of the line" : quote_text(rest_)));
  }

 private:
  PENSTOCK_INLINE std::string_view take(std::size_t from, std::size_t to, std::size_t used) {
    const std::string_view field{rest_.data() + from, to - from};
    while (used < rest_.size() && rest_[used] == ' ') ++used;
    rest_.remove_prefix(used);
    return field;
  }

  std::string_view rest_;
  const Place& place_;
};

/// Whether `word` is a virtual host, given the `rest` of what comes before the time.
bool is_virtual_host(std::string_view word, std::string_view rest) {
  if (rest.starts_with("- ")) return false;
  const std::string_view client = rest.substr(0, detail::list_length(rest));
  const std::string_view after = rest.substr(client.size());
  if (std::ranges::count(after, ' ') < 3) return false;
  // An address with no port could as well be the client, with a proxy after it.
  if (!is_host_name(word)) return is_address(word) && has_port(word);
  if (has_port(word) || is_address(client.substr(0, client.find(',')))) return true;
  return client.find_first_of(".,") != npos && after.starts_with(" - ");
}

/// Reads all that comes before the time: `[host] client identity user `.
void read_head(std::string_view head, ApacheEntry& entry, const Place& place) {
  FieldCursor fields{head, place};
  std::string_view client = fields.list("the client");
  if (is_virtual_host(client, fields.rest())) entry.host = std::exchange(client, fields.list("the client"));
  detail::read_client(client, entry, place);

  // What follows the identity and one space is all the user's, apart from the space before the time.
  const std::string_view rest = fields.rest();
  const std::size_t space = rest.starts_with("- ") ? 1 : rest.find(' ');
  if (space == npos || space + 1 == rest.size() || rest.back() != ' ') {
    throw place.error("expected the client, the identity and the user of an access log, but found " +
                      quote_text(head));
  }
  entry.identity = rest.substr(0, space);
  entry.user = detail::user_name(rest.substr(space + 1, rest.size() - space - 2));
  if (detail::is_displaced(entry)) throw_extra(detail::without_blanks(head), "before the time", place);
}

/// A quick way for the lines that start as `203.0.113.7 - - [31/May/2024:23:59:00 +0200] "` does.
bool take_usual_head(std::string_view& text, ApacheEntry& entry, detail::LogTimeReader& times) {
  constexpr std::size_t time_length = 26;
  const std::size_t length = detail::ipv4_length(text);
  const char* const start = text.data();
  std::string_view rest{start + length, text.size() - length};
  if (length == 0 || !detail::take_prefix(rest, " - - [") || rest.size() < time_length) return false;
  const std::string_view time{rest.data(), time_length};
  rest.remove_prefix(time_length);
  if (!detail::take_prefix(rest, "] ") || !detail::has_prefix(rest, "\"")) return false;
  if (!times.read_usual(time, entry.time)) return false;
  entry.client = {start, length};
  entry.identity = {start + length + 1, 1};
  entry.user = {start + length + 3, 1};
  text = rest;
  return true;
}

/// Reads all that comes after the size.
PENSTOCK_INLINE inline void read_tail(FieldCursor& fields, ApacheEntry& entry, const Place& place) {
  if (fields.rest().empty()) return;
  if (!fields.rest().starts_with('"')) throw_extra(fields.rest(), "after the size", place);
  entry.referrer = fields.quoted("the \"referrer\"");
  entry.agent = fields.quoted("the \"user agent\"");

  // Servers add fields of their own here. But another entry may have run into this one.
  const std::string_view rest = fields.rest();
  const bool apart = rest.data() != entry.agent.end() + 1 || rest.starts_with('\t');
  if (!rest.empty() && (!apart || rest.find('\r') != npos)) {
    throw place.error(quote_text(rest) + " follows the user agent (is a line ending missing, or CR alone?)");
  }
}

}  // namespace

std::optional<ApacheEntry> ApacheParser::operator()(Bytes line, const Place& place) {
  static const ApacheEntry blank{};  // GCC copies one much faster than it clears one
  std::optional<ApacheEntry> result{blank};
  ApacheEntry& entry = *result;
  entry.line = std::move(line);
  if (layout_) {
    layout_->read(entry, times_, place);
    return result;
  }
  std::string_view text = detail::without_blanks(entry.line);
  const bool had_usual_head = take_usual_head(text, entry, times_);
  FieldCursor fields{text, place};
  if (!had_usual_head) {
    read_head(fields.up_to_time(), entry, place);
    entry.time = times_.read(fields.bracketed("the [time]"), place);
  }
  detail::read_request(fields.quoted("the \"request\""), entry);
  entry.status = detail::read_status(fields.word("the status"), place);
  entry.size = detail::read_size(fields.word("the size"), place);
  read_tail(fields, entry, place);
  return result;
}

}  // namespace penstock::format
