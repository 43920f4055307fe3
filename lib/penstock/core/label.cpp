#include <penstock/core/label.hpp>

#include <string_view>

namespace penstock {

std::string describe(const Label& label) {
  std::string text = label.kind;
  if (label.where.line() == 0) return text;
  const std::string_view path = label.where.file_name();
  return text.append(" at ").append(path.substr(path.rfind('/') + 1)).append(":") +
         std::to_string(label.where.line());
}

std::string describe(const Label& label, const Attributes* attributes) {
  if (attributes == nullptr || attributes->name.empty()) return describe(label);
  const std::string kind = std::string{label.kind} + " \"" + attributes->name + '"';
  return describe(Label{kind.c_str(), label.where});
}

}  // namespace penstock
