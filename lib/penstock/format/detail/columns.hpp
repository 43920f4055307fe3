#pragma once

#include <penstock/format/detail/numeral.hpp>
#include <penstock/format/parse.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace penstock::detail {

/// The names in a header. Finding one takes a time that grows only as the logarithm of their number.
class Columns {
 public:
  explicit Columns(std::vector<std::string> names, std::string doubt = {}, DecimalMark mark = {});

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] std::size_t size() const { return names_.size(); }
  /// Ends a message about a record that does not fit, if the header itself may be what is wrong.
  [[nodiscard]] const std::string& doubt() const { return doubt_; }
  /// Of the numbers below this header.
  [[nodiscard]] const Notation& notation() const { return notation_; }
  /// Case matters only where it tells columns apart. Throws `BadRecord` if two have this name.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name, const format::Place& place) const {
    for (std::size_t column = 0; few_and_distinct_ && column < names_.size(); ++column) {
      if (same_text(names_[column], name)) return column;
    }
    return search(name, place);
  }

 private:
  struct Key {
    std::uint64_t hash;  // the same whatever the name's case
    std::size_t column;
  };

  [[nodiscard]] std::optional<std::size_t> search(std::string_view name, const format::Place& place) const;

  std::vector<std::string> names_;
  std::string doubt_;
  Notation notation_;
  std::vector<Key> keys_;  // by hash
  bool few_and_distinct_;  // so that trying each is right, and quicker
};

}  // namespace penstock::detail
