#include <penstock/format/detail/log_layout.hpp>

#include <penstock/format/detail/text.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>
#include <utility>

namespace penstock::detail {
namespace {

using Role = LogField::Role;

struct KnownField {
  std::string_view key;
  Role role;
  int spaces = 0;
};

// Where a layout has several fields for one role, the first in this list gets it.
constexpr KnownField known_fields[] = {{"%a", Role::client},
                                       {"%h", Role::client},
                                       {"%{c}a", Role::client},
                                       {"%{c}h", Role::client},
                                       {"$remote_addr", Role::client},
                                       {"%{x-forwarded-for}i", Role::forwarded},
                                       {"$http_x_forwarded_for", Role::forwarded},
                                       {"$proxy_add_x_forwarded_for", Role::forwarded},
                                       {"%v", Role::host},
                                       {"%V", Role::host},
                                       {"%{host}i", Role::host},
                                       {"$host", Role::host},
                                       {"$server_name", Role::host},
                                       {"$http_host", Role::host},
                                       {"%l", Role::identity},
                                       {"%u", Role::user},
                                       {"$remote_user", Role::user},
                                       {"%{usec}t", Role::time},
                                       {"%{msec}t", Role::time},
                                       {"%t", Role::time, 1},
                                       {"%{sec}t", Role::time},
                                       {"%{%s}t", Role::time},
                                       {"$msec", Role::time},
                                       {"$time_iso8601", Role::time},
                                       {"$time_local", Role::time, 1},
                                       {"%{usec_frac}t", Role::time_fraction},
                                       {"%{msec_frac}t", Role::time_fraction},
                                       {"%r", Role::request, 2},
                                       {"$request", Role::request, 2},
                                       {"%m", Role::method},
                                       {"$request_method", Role::method},
                                       {"%U", Role::target},
                                       {"$request_uri", Role::target},
                                       {"$uri", Role::target},
                                       {"%H", Role::protocol},
                                       {"$server_protocol", Role::protocol},
                                       {"%>s", Role::status},
                                       {"%s", Role::status},
                                       {"$status", Role::status},
                                       {"%b", Role::size},
                                       {"%B", Role::size},
                                       {"%O", Role::size},
                                       {"$body_bytes_sent", Role::size},
                                       {"$bytes_sent", Role::size},
                                       {"%{referer}i", Role::referrer},
                                       {"$http_referer", Role::referrer},
                                       {"%{user-agent}i", Role::agent},
                                       {"$http_user_agent", Role::agent}};

[[noreturn]] void refuse_layout(const std::string& why) {
  throw std::invalid_argument{"format::LogFormat " + why};
}

/// The strings in quotes of a whole directive, joined. Any other text is already the string.
std::string string_of(std::string_view text) {
  const std::string_view first_word = text.substr(std::min(text.find_first_not_of(" \t\n"), text.size()));
  if (!first_word.starts_with("LogFormat") && !first_word.starts_with("log_format")) return std::string{text};
  std::string joined;
  for (std::size_t open = 0; (open = text.find_first_of("\"'")) != text.npos;) {
    const std::size_t close = find_unescaped(text, text[open], open + 1);
    if (close == text.npos) refuse_layout("was given a directive with a quote that is never closed");
    joined.append(text.substr(open + 1, close - open - 1));
    text.remove_prefix(close + 1);
  }
  return joined;
}

bool is_variable_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (lower_case(c) >= 'a' && lower_case(c) <= 'z');
}

/// Takes one character of fixed text, which may be escaped.
char take_character(std::string_view& text, bool nginx) {
  if (take_prefix(text, "\\t")) return '\t';
  if (take_prefix(text, "\\n") || take_prefix(text, "\n"))
    refuse_layout("cannot read entries of several lines");
  if (!nginx && take_prefix(text, "%%")) return '%';
  if (text.starts_with("\\\"") || text.starts_with("\\'") || text.starts_with("\\\\")) text.remove_prefix(1);
  const char c = text.front();
  text.remove_prefix(1);
  return c;
}

/// Takes `{argument}`, and gives the argument.
std::string_view take_braces(std::string_view& text) {
  const std::size_t close = text.find('}');
  if (close == text.npos) refuse_layout("has a brace that is never closed, at " + quote_text(text));
  const std::string_view argument = text.substr(1, close - 1);
  text.remove_prefix(close + 1);
  return argument;
}

/// Takes `$name` or `${name}`, and gives its key in `known_fields`.
std::string take_variable(std::string_view& text) {
  text.remove_prefix(1);
  if (text.starts_with('{')) return '$' + lower_case(take_braces(text));
  const std::string_view name{text.begin(), std::ranges::find_if_not(text, is_variable_character)};
  text.remove_prefix(name.size());
  return '$' + lower_case(name);
}

/// Takes a directive such as `%>s` or `%!200{Referer}i`, and gives its key in `known_fields`.
std::string take_directive(std::string_view& text) {
  constexpr std::string_view modifiers = "<>!,0123456789";
  const std::string_view whole = text;
  std::string_view argument;
  bool final = false;
  for (text.remove_prefix(1); !text.empty();) {
    if (text.starts_with('{')) {
      argument = take_braces(text);
    } else if (modifiers.find(text.front()) != modifiers.npos) {
      final = final || text.front() == '>';
      text.remove_prefix(1);
    } else {
      break;
    }
  }
  const std::string letters{text.substr(0, text.starts_with('^') ? 3 : 1)};
  if (letters.empty() || !is_variable_character(letters.back())) {
    refuse_layout("has a directive with no letter, at " + quote_text(whole) +
                  " (write a percent sign as %%)");
  }
  text.remove_prefix(letters.size());
  if (letters == "t" && !take_prefix(argument, "begin:") && !take_prefix(argument, "end:")) {
    if (argument == "begin" || argument == "end") argument = {};
  }
  if (argument.empty()) return (final && letters == "s" ? "%>" : "%") + letters;
  return "%{" + (letters == "t" ? std::string{argument} : lower_case(argument)) + '}' + letters;
}

/// Builds a layout, a piece at a time.
class LayoutBuilder {
 public:
  explicit LayoutBuilder(LogLayout& layout) : layout_(layout) {}

  void add_text(char c) { (layout_.fields.empty() ? layout_.start : layout_.fields.back().follower) += c; }

  void add_field(std::string_view name, const std::string& key) {
    LogField field{std::string{name}};
    const auto* known = std::ranges::find(known_fields, key, &KnownField::key);
    if (known != std::end(known_fields)) {
      field.role = known->role;
      field.spaces = known->spaces;
    } else if (key.starts_with("%{") && key.ends_with("}t")) {
      field.role = Role::time_part;
      field.pattern = key.substr(2, key.size() - 4);
    }
    field.is_list =
        field.role == Role::client || field.role == Role::forwarded || key.starts_with("$upstream_");

    if (key == "%t") add_text('[');
    if (touches_last()) {
      join_to_last(field);
    } else {
      layout_.fields.push_back(std::move(field));
      ranks_.push_back(known);
    }
    if (key == "%t") add_text(']');
  }

  void finish() {
    if (layout_.fields.empty()) {
      refuse_layout("needs fields such as %h or $remote_addr (give the format's string, not its name)");
    }
    std::string& end = layout_.fields.back().follower;
    end.erase(end.find_last_not_of(" \t") + 1);
    give_each_role_once();
    find_users_landmark();
    for (const LogField& field : layout_.fields) {
      if (field.role == Role::agent && field.follower == " ") {
        refuse_layout("cannot tell where " + field.name + " ends (have the server put it in quotes)");
      }
    }
  }

 private:
  [[nodiscard]] bool touches_last() const {
    return !layout_.fields.empty() && layout_.fields.back().follower.empty() &&
           layout_.fields.back().pattern.empty();
  }

  /// Fields with nothing between them, as in `%U%q`, are read as one.
  void join_to_last(const LogField& field) {
    LogField& last = layout_.fields.back();
    for (const Role role : {last.role, field.role}) {
      if (role != Role::none && role != Role::target && role != Role::host) {
        refuse_layout("cannot tell where " + last.name + " ends and " + field.name + " begins");
      }
    }
    last.name += field.name;
    if (last.role != Role::target) last.role = Role::none;
  }

  void give_each_role_once() {
    const bool has_whole_time = layout_.has(Role::time);
    std::array<std::optional<std::size_t>, static_cast<std::size_t>(Role::agent) + 1> holders;
    for (std::size_t index = 0; index < layout_.fields.size(); ++index) {
      Role& role = layout_.fields[index].role;
      if (role == Role::time_part && has_whole_time) role = Role::none;
      if (role == Role::none || role == Role::time_part) continue;
      auto& holder = holders.at(static_cast<std::size_t>(role));
      if (holder && ranks_[*holder] <= ranks_[index]) {
        role = Role::none;
      } else if (const auto former = std::exchange(holder, index)) {
        layout_.fields[*former].role = Role::none;
      }
    }
  }

  /// In `%u [TIME] "%r"`, the name ends at the last ` [` before the first `] "`, whatever is in it.
  void find_users_landmark() {
    const auto user = std::ranges::find(layout_.fields, Role::user, &LogField::role);
    if (user == layout_.fields.end() || !user->follower.ends_with('[')) return;
    const auto bracketed = std::find_if(user + 1, layout_.fields.end(), [](const LogField& field) {
      return field.follower.find_first_of("[]") != field.follower.npos;
    });
    if (bracketed != layout_.fields.end() && bracketed->follower.starts_with("] \"")) user->landmark = "] \"";
  }

  LogLayout& layout_;
  std::vector<const KnownField*> ranks_;  // of each field
};

bool starts_variable(std::string_view text) {
  return text.size() > 1 && text[0] == '$' && (text[1] == '{' || is_variable_character(text[1]));
}

}  // namespace

LogLayout::LogLayout(std::string_view text) {
  const std::string string = string_of(text);
  std::string_view rest = string;
  const bool nginx = starts_variable(rest.substr(std::min(rest.find('$'), rest.size())));
  LayoutBuilder builder{*this};
  while (!rest.empty()) {
    if (nginx ? starts_variable(rest) : rest.starts_with('%') && !rest.starts_with("%%")) {
      const char* const name = rest.data();
      const std::string key = nginx ? take_variable(rest) : take_directive(rest);
      builder.add_field({name, rest.data()}, key);
    } else {
      builder.add_text(take_character(rest, nginx));
    }
  }
  builder.finish();
}

bool LogLayout::has(LogField::Role role) const {
  return std::ranges::find(fields, role, &LogField::role) != fields.end();
}

}  // namespace penstock::detail
