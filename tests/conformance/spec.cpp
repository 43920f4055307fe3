#include "spec.hpp"

#include <nlohmann/json.hpp>

#include <fstream>
#include <limits>

namespace conformance {

void Spec::expect(bool holds, const std::string& what) const {
  if (!holds) throw BadInput{"expected " + what + " in " + json()};
}

bool Spec::has(const char* field) const { return value_->contains(field); }

Spec Spec::operator[](const char* field) const {
  expect(has(field), std::string{"a field \""} + field + '"');
  return Spec{{value_, &value_->at(field)}};
}

Spec Spec::item(std::size_t index) const {
  expect(value_->is_array() && index < value_->size(), "a list of at least " + std::to_string(index + 1));
  return Spec{{value_, &value_->at(index)}};
}

std::vector<Spec> Spec::items() const {
  expect(value_->is_array(), "a list");
  std::vector<Spec> all;
  for (std::size_t i = 0; i < value_->size(); ++i) all.push_back(item(i));
  return all;
}

Number Spec::number() const {
  const bool too_large = value_->is_number_unsigned() &&
                         std::cmp_greater(value_->get<std::uint64_t>(), std::numeric_limits<Number>::max());
  expect(value_->is_number_integer() && !too_large, "a 64-bit integer");
  return value_->get<Number>();
}

Numbers Spec::numbers() const {
  Numbers all;
  for (const Spec& each : items()) all.push_back(each.number());
  return all;
}

std::string Spec::text() const {
  expect(value_->is_string(), "a string");
  return value_->get<std::string>();
}

bool Spec::flag(const char* field) const {
  if (!has(field)) return false;
  expect(value_->at(field).is_boolean(), std::string{"true or false for \""} + field + '"');
  return value_->at(field).get<bool>();
}

std::string Spec::json() const { return value_->dump(); }

std::vector<Case> read_cases(const std::string& path) {
  std::ifstream file{path};
  if (!file) throw BadInput{"cannot open " + path};
  std::vector<Case> cases;
  std::size_t number = 0;
  for (std::string line; std::getline(file, line);) {
    if (++number == 1 && line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    auto value = std::make_shared<const nlohmann::json>(nlohmann::json::parse(line, nullptr, false));
    if (!value->is_object())
      throw BadInput{path + ':' + std::to_string(number) + ": this is not a JSON object"};
    cases.push_back({number, Spec{std::move(value)}});
  }
  if (file.bad()) throw BadInput{"cannot read " + path};
  if (cases.empty()) throw BadInput{path + " has no cases"};
  return cases;
}

}  // namespace conformance
