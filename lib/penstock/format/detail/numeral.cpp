#include <penstock/format/detail/numeral.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/format/detail/text.hpp>

namespace penstock::detail {
namespace {

/// The last point or comma is the decimal mark, unless it comes twice. Zero if there is neither.
char decimal_mark_in(std::string_view text) {
  char mark = 0;
  bool repeated = false;
  for (const char c : text) {
    if (c != '.' && c != ',') continue;
    repeated = c == mark;
    mark = c;
  }
  if (!repeated) return mark;
  return mark == '.' ? ',' : '.';
}

/// The mark between thousands that `text` starts with, if any.
std::string_view thousands_mark(std::string_view text, char decimal_mark) {
  if (text.starts_with(decimal_mark)) return {};
  // The last four are a curly apostrophe, and the no-break, thin and narrow spaces.
  for (const std::string_view mark : {",", ".", " ", "'", "\u2019", "\u00A0", "\u2009", "\u202F"}) {
    if (has_prefix(text, mark)) return mark;
  }
  return {};
}

/// Moves each group of three digits from the front of `text` to the end of `digits`.
void take_thousands(std::string_view& text, char decimal_mark, std::string& digits) {
  const std::string_view mark = thousands_mark(text, decimal_mark);
  while (!mark.empty() && text.starts_with(mark) && count_digits(text.substr(mark.size())) == 3) {
    digits.append(text.substr(mark.size(), 3));
    text.remove_prefix(mark.size() + 3);
  }
}

}  // namespace

void check_decimal_mark(std::optional<char> mark) {
  require(!mark || mark == '.' || mark == ',', "a decimal_mark is a point or a comma");
}

Numeral::Numeral(std::string_view text, std::optional<char> decimal_mark)
    : text_(text), decimal_mark_(decimal_mark ? *decimal_mark : decimal_mark_in(text)) {
  const bool negative = take_prefix(text, "-") || take_prefix(text, "\u2212");
  if (!negative) take_prefix(text, "+");
  const std::string_view first = text.substr(0, count_digits(text));
  std::string_view rest = text.substr(first.size());
  const bool may_be_thousands = !first.empty() && first.size() <= 3 && first.front() != '0';
  both_ways_ = !decimal_mark && may_be_thousands && rest.size() == 4 && decimal_mark_ != 0 &&
               rest.front() == decimal_mark_ && count_digits(rest.substr(1)) == 3;

  const bool plain_sign = text.size() == text_.size() || text_.front() == '-';
  if (plain_sign && (rest.empty() || (rest.front() == '.' && decimal_mark_ == '.'))) return;

  text_ = {};
  rewritten_.append(negative ? "-" : "").append(first);
  if (may_be_thousands) take_thousands(rest, decimal_mark_, rewritten_);
  if (decimal_mark_ != 0 && rest.starts_with(decimal_mark_)) {
    (rewritten_ += '.').append(rest.substr(1));
  } else if (rest.starts_with('.') || rest.starts_with('-')) {
    rewritten_.clear();  // these would pass for a decimal point and a sign
  } else {
    rewritten_.append(rest);
  }
}

bool is_number(std::string_view text) {
  return finite_number<double>(Numeral{text, std::nullopt}.plain()).has_value();
}

bool Notation::trusts(const Numeral& number) const {
  if (mark_.given || number.decimal_mark() == 0) return true;
  const bool usual = number.decimal_mark() == mark_.usual;
  if (usual && !number.reads_both_ways()) return true;
  if (!usual && number.reads_both_ways()) return false;
  const Seen now = usual ? Seen::both_ways : Seen::other_mark;
  Seen first = first_seen_;
  return (first == Seen::nothing && first_seen_.compare_exchange_strong(first, now)) || first == now;
}

}  // namespace penstock::detail
