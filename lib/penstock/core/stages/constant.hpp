#pragma once

namespace penstock::detail {

/// The function that stands in for one which the user has left out.
template <auto Result>
struct Constantly {
  auto operator()(const auto& /*argument*/) const { return Result; }
};

struct DoNothing {
  void operator()(const auto&... /*arguments*/) const {}
};

}  // namespace penstock::detail
