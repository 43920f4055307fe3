#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace conformance {

using Number = std::int64_t;
using Numbers = std::vector<Number>;

/// A file, or a case in it, is not in the format.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A case or a part of one: a JSON value whose accessors throw `BadInput`.
class Spec {
 public:
  explicit Spec(std::shared_ptr<const nlohmann::json> value) : value_(std::move(value)) {}

  [[nodiscard]] bool has(const char* field) const;
  [[nodiscard]] Spec operator[](const char* field) const;
  [[nodiscard]] Spec item(std::size_t index) const;
  [[nodiscard]] std::vector<Spec> items() const;

  [[nodiscard]] Number number() const;
  [[nodiscard]] Numbers numbers() const;
  [[nodiscard]] std::string text() const;
  /// Whether the field is there, and true.
  [[nodiscard]] bool flag(const char* field) const;
  [[nodiscard]] std::string json() const;

 private:
  void expect(bool holds, const std::string& what) const;

  std::shared_ptr<const nlohmann::json> value_;
};

struct Case {
  std::size_t line;
  Spec spec;
};

/// The cases of a file that has one on each line that is not blank.
std::vector<Case> read_cases(const std::string& path);

}  // namespace conformance
