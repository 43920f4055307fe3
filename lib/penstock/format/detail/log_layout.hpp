#pragma once

// What the string of Apache's `LogFormat`, or of nginx's `log_format`, says that a line looks like.

#include <string>
#include <string_view>
#include <vector>

namespace penstock::detail {

struct LogField {
  /// What it gives to an entry.
  enum class Role : unsigned char {
    none,
    client,
    forwarded,
    host,
    identity,
    user,
    time,
    time_part,      // written by `strftime`
    time_fraction,  // the digits of its decimals
    request,
    method,
    target,
    protocol,
    status,
    size,
    referrer,
    agent
  };

  std::string name;  // as the layout has it
  Role role = Role::none;
  std::string pattern{};   // for `strptime`, which then finds where the field ends
  int spaces = 0;          // that it has within it
  bool is_list = false;    // so that `, ` does not end it
  std::string follower{};  // the fixed text up to the next field, or to the end of the line
  std::string landmark{};  // fixed text with a quote, before which the last `follower` is this field's
};

struct LogLayout {
  /// Throws `std::invalid_argument` unless it has fields that can be told apart.
  explicit LogLayout(std::string_view text);

  [[nodiscard]] bool has(LogField::Role role) const;

  std::string start;  // the fixed text before the first field
  std::vector<LogField> fields;
};

}  // namespace penstock::detail
