#pragma once

#include <penstock/core/context.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace penstock::detail {

/// For a source that can get no more elements until some that it has emitted are acknowledged. It then waits
/// for its own run, and not for the outside world. So a run in which nothing else can happen is deadlocked.
class Starvation {
 public:
  /// For each poll that finds the source starved. After ten seconds it logs that, once, and returns true: the
  /// source is then to hold no waker but a passive one. `plight()` follows its name in the message.
  bool lasts(Context& context, auto plight) {
    if (!is_overdue(context)) return false;
    if (!has_told_) tell(context, plight());
    return true;
  }
  /// The source has got an element, or may get one.
  void end() { since_.reset(); }

 private:
  bool is_overdue(Context& context);
  void tell(const Context& context, std::string_view plight);

  std::optional<TimePoint> since_;
  bool has_told_ = false;
};

}  // namespace penstock::detail
