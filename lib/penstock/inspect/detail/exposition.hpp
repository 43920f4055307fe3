#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace penstock::detail::survey {

/// Writes Prometheus's text format. Any bytes may be given as a label's value or as help.
class Exposition {
 public:
  using Labels = std::vector<std::pair<std::string, std::string>>;

  /// Begins a metric. Each is begun once, and is followed by all its samples.
  void declare(std::string name, std::string_view type, std::string help);
  void sample(const Labels& labels, double value);
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

}  // namespace penstock::detail::survey
