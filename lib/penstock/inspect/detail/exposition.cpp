#include <penstock/inspect/detail/exposition.hpp>

#include <penstock/inspect/detail/text.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace penstock::detail::survey {
namespace {

std::string sample_value(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "+Inf" : "-Inf";
  constexpr int exact_digits = 15;
  std::array<char, 32> digits{};
  return {digits.data(),
          std::to_chars(digits.begin(), digits.end(), value, std::chars_format::general, exact_digits).ptr};
}

}  // namespace

void Exposition::declare(std::string name, std::string_view type, std::string help) {
  name_ = std::move(name);
  std::ranges::replace(help, '"', '\'');  // help has no escape for it
  text_ += join("# HELP ", name_, ' ', for_prometheus(help), "\n# TYPE ", name_, ' ', type, '\n');
}

void Exposition::sample(const Labels& labels, double value) {
  text_ += name_;
  char separator = '{';
  for (const auto& [label, text] : labels)
    text_ += std::exchange(separator, ',') + label + "=\"" + for_prometheus(text) + '"';
  text_ += (labels.empty() ? " " : "} ") + sample_value(value) + '\n';
}

}  // namespace penstock::detail::survey
