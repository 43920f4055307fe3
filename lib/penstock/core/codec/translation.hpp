#pragma once

#include <penstock/core/codec/encoding.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace penstock::detail {

/// Turns the bytes of one shape into those of another. Fields are matched by name, in any order. An optional
/// field that only one side has is dropped, or left empty. Copies share one plan, and any thread may use it.
class Translation {
 public:
  /// Nothing if the shapes do not fit, or if one of them is no shape.
  static std::optional<Translation> between(std::string_view from_shape, std::string_view to_shape);
  /// Why they do not fit, such as `the field bid.price is i32 in what was written, and f64 in what reads it`.
  /// Empty if they do.
  static std::string misfit(std::string_view from_shape, std::string_view to_shape);

  /// Whether the bytes stay as they are, so that `apply` may be left out.
  [[nodiscard]] bool changes_nothing() const;
  /// Reads one value, and appends it to `out` in the other shape. Throws `Malformed`.
  void apply(Reader& in, std::string& out) const;
  /// The same for bytes that hold one value and no more.
  [[nodiscard]] std::string applied_to(Bytes value) const;

 private:
  struct Plan;
  explicit Translation(std::shared_ptr<const Plan> plan) : plan_(std::move(plan)) {}

  std::shared_ptr<const Plan> plan_;
};

}  // namespace penstock::detail
