#include <penstock/service/detail/metric_names.hpp>

#include <algorithm>
#include <initializer_list>
#include <sstream>
#include <string_view>

namespace penstock::detail {
namespace {

using Words = std::initializer_list<std::string_view>;

const Words base_units{"amperes", "bytes",  "celsius", "grams",   "joules",
                       "kelvin",  "meters", "metres",  "seconds", "volts"};
const Words other_units{"minutes", "hours", "days",  "weeks", "kelvins",  "fahrenheit", "rankine",
                        "inches",  "yards", "miles", "bits",  "calories", "pounds",     "ounces"};
const Words unit_prefixes{"pico", "nano", "micro", "milli", "centi", "deci", "deca", "hecto", "kilo",
                          "kibi", "mega", "mibi",  "giga",  "gibi",  "tera", "tebi", "peta",  "pebi"};
const Words short_units{"s", "ms", "us", "ns", "sec", "b", "kb", "mb", "gb", "tb", "pb", "m", "h", "d"};
const Words metric_types{"counter", "gauge", "histogram", "summary"};

bool is_among(std::string_view word, Words words) { return std::ranges::find(words, word) != words.end(); }

bool is_no_base_unit(std::string_view word) {
  return is_among(word, other_units) || std::ranges::any_of(unit_prefixes, [&](std::string_view prefix) {
           if (!word.starts_with(prefix)) return false;
           const std::string_view unit = word.substr(prefix.size());
           return is_among(unit, base_units) || is_among(unit, other_units);
         });
}

bool is_snake_case(const std::string& name) {
  return !name.empty() && name.front() >= 'a' && name.front() <= 'z' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
}

}  // namespace

std::string fault_of_metric(const std::string& name, bool is_counter) {
  if (!is_snake_case(name)) return "a name is a small letter, followed by small letters, digits and _";
  if (name.starts_with("penstock_")) return "names that begin with penstock_ are the library's";
  if (!is_counter && name.ends_with("_total")) return "only a counter may end in _total";
  for (const char* ending : {"_count", "_sum", "_bucket"}) {
    if (name.ends_with(ending)) return std::string{"only a histogram may end in "} + ending;
  }
  std::istringstream words{name};
  bool first = true;
  for (std::string word; std::getline(words, word, '_'); first = false) {
    if (!first && is_among(word, metric_types)) return "a name may not hold a type, such as " + word;
    if (is_no_base_unit(word) || (!first && is_among(word, short_units)))
      return "Prometheus wants a base unit in full, such as seconds, bytes or joules, and not " + word;
  }
  return {};
}

std::string fault_of_label(const std::string& name) {
  if (!is_snake_case(name)) return "the label \"" + name + "\" is not made of small letters, digits and _";
  return is_among(name, {"le", "quantile"}) ? "only a histogram or a summary may have the label " + name : "";
}

}  // namespace penstock::detail
