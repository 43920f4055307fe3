#pragma once

// Numbers as people and spreadsheets write them: `+1.5`, `1,5`, `1.234,5` or `1 234`.

#include <atomic>
#include <optional>
#include <string>
#include <string_view>

namespace penstock::detail {

/// Throws `std::invalid_argument` unless it is a point, a comma or not given.
void check_decimal_mark(std::optional<char> mark);

/// Spreadsheets separate by semicolons where the comma is the decimal mark.
inline char usual_decimal_mark(char separator) { return separator == ';' ? ',' : '.'; }

/// The text of one number.
class Numeral {
 public:
  /// With no `decimal_mark`, it goes by the text, and takes a lone point or comma for a decimal one.
  Numeral(std::string_view text, std::optional<char> decimal_mark);

  /// As `std::from_chars` reads it, if it is a number at all.
  [[nodiscard]] std::string_view plain() const { return rewritten_.empty() ? text_ : rewritten_; }
  /// Zero if none was given, and the text has neither a point nor a comma.
  [[nodiscard]] char decimal_mark() const { return decimal_mark_; }
  /// Whether that mark could as well be between thousands, as in `1.200`.
  [[nodiscard]] bool reads_both_ways() const { return both_ways_; }

 private:
  std::string_view text_;
  std::string rewritten_;
  char decimal_mark_;
  bool both_ways_ = false;
};

bool is_number(std::string_view text);

/// What is known of a file's decimal mark.
struct DecimalMark {
  std::optional<char> given = '.';
  char usual = '.';  ///< in files with its separator
};

/// Decides which numbers of one file can be trusted. Any thread may ask.
class Notation {
 public:
  enum class Seen : unsigned char { nothing, both_ways, other_mark };

  explicit Notation(DecimalMark mark) : mark_(mark) {}

  [[nodiscard]] std::optional<char> given_mark() const { return mark_.given; }
  [[nodiscard]] Numeral read(std::string_view text) const { return {text, mark_.given}; }
  /// One that reads both ways is trusted only with the usual mark, and only in a file that has given no
  /// number with the other mark.
  [[nodiscard]] bool trusts(const Numeral& number) const;

  // For saves.
  [[nodiscard]] Seen first_seen() const { return first_seen_; }
  void recall(Seen first) const { first_seen_ = first; }

 private:
  DecimalMark mark_;
  mutable std::atomic<Seen> first_seen_{Seen::nothing};
};

}  // namespace penstock::detail
