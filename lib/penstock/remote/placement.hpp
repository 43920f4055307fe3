#pragma once

#include <map>
#include <string>
#include <string_view>

namespace penstock::remote {

/// Which named stages run on which node; see `Node::place`. Bad input throws `std::invalid_argument`.
class Placement {
 public:
  /// Reads `--place STAGE=HOST:PORT` and `--placement FILE`, and passes over other arguments.
  static Placement from_flags(int argc, const char* const* argv);

  /// Adds `STAGE = HOST:PORT`, which replaces an earlier rule for that stage.
  Placement& add(std::string_view rule);
  /// Adds a rule for each line that is not blank. `#` starts a comment.
  Placement& add_file(const std::string& path);

  /// The address of each placed stage.
  [[nodiscard]] const std::map<std::string, std::string>& rules() const { return rules_; }

 private:
  std::map<std::string, std::string> rules_;
};

}  // namespace penstock::remote
