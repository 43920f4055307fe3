#pragma once

#include <penstock/core/blueprint/needs.hpp>
#include <penstock/core/elements.hpp>
#include <penstock/core/stages/optional.hpp>

#include <concepts>
#include <functional>
#include <optional>
#include <utility>

namespace penstock::detail {

/// A stage's resource, which is closed exactly once for each time that it was opened.
template <class Open, class Close>
class HeldResource {
 public:
  using Resource = ResultOf<Open>;

  HeldResource(Open opener, Close closer) : open_(std::move(opener)), close_(std::move(closer)) {}

  [[nodiscard]] bool is_open() const { return resource_.has_value(); }

  /// Opens it, unless it is open.
  Resource& get() {
    if (!resource_) resource_.emplace(std::invoke(open_));
    return *resource_;
  }

  /// Only while it is open. It counts as closed even if this throws.
  auto close() {
    const ResetOnExit<Resource> afterwards{resource_};
    return std::invoke(close_, *resource_);
  }

  void close_if_open() {
    if (is_open()) close();
  }

 private:
  Open open_;
  Close close_;
  std::optional<Resource> resource_;
};

}  // namespace penstock::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define PENSTOCK_NEED_RESOURCE(op, Open, Close)                              \
  PENSTOCK_NEED_FUNCTION(op, "`open`", "no arguments", Open)                 \
  PENSTOCK_NEED(op ": `open` must return the resource",                      \
                std::move_constructible<::penstock::detail::ResultOf<Open>>) \
  PENSTOCK_NEED_FUNCTION(op, "`close`", "(resource&)", Close, ::penstock::detail::ResultOf<Open>&)
// NOLINTEND(bugprone-macro-parentheses)
