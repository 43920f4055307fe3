#include <penstock/remote/placement.hpp>

#include <penstock/remote/detail/address.hpp>

#include <fstream>
#include <stdexcept>

namespace penstock::remote {
namespace {

std::string trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return "";
  return std::string{text.substr(first, text.find_last_not_of(blanks) + 1 - first)};
}

}  // namespace

Placement Placement::from_flags(int argc, const char* const* argv) {
  Placement placement;
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    const std::string flag = argument.substr(0, argument.find('='));
    if (flag != "--place" && flag != "--placement") continue;
    if (flag == argument && ++i == argc) throw std::invalid_argument{flag + " needs a value"};
    const std::string value = flag == argument ? argv[i] : argument.substr(flag.size() + 1);
    flag == "--place" ? placement.add(value) : placement.add_file(value);
  }
  return placement;
}

Placement& Placement::add(std::string_view rule) {
  const std::size_t sign = rule.find('=');
  const std::string stage = trimmed(rule.substr(0, sign));
  if (sign == std::string_view::npos || stage.empty()) {
    throw std::invalid_argument{'"' + trimmed(rule) + "\" is not a placement; write STAGE=HOST:PORT"};
  }
  const std::string address = detail::Address::parse(trimmed(rule.substr(sign + 1))).text();
  rules_[stage] = address;
  return *this;
}

Placement& Placement::add_file(const std::string& path) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::ifstream file{path};
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (number == 1 && line.starts_with(byte_order_mark)) line.erase(0, byte_order_mark.size());
    const std::string rule = trimmed(line.substr(0, line.find('#')));
    try {
      if (!rule.empty()) add(rule);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument{path + ':' + std::to_string(number) + ": " + error.what()};
    }
  }
  if (!file.eof()) throw std::invalid_argument{"cannot read the placement file " + path};
  return *this;
}

}  // namespace penstock::remote
