#pragma once

#include <penstock/core/operator.hpp>

#include <optional>

namespace penstock::detail {

template <class T>
struct FromOptional : Stage<void, T> {
  static constexpr bool ends_for_good = true;

  std::optional<T> value;

  Ack ready(auto& next) {
    if (value && !next.wants()) return Ack::pause;
    if (value) next.push(std::move(*value));
    return Ack::stop;
  }

  static void persist(Archive& /*archive*/) {}
};

}  // namespace penstock::detail

namespace penstock::source {

/// Emits the value of a `std::optional`, if it has one.
///
///     source::from_optional(std::optional{7})   // 7
///
/// Emits          the value, on demand
/// Completes      with it, or at once if there is none
/// Holds          the value
/// Pekko          Source.fromOption
/// Rx             fromOptional
template <Element T>
auto from_optional(std::optional<T> value, Where where = Where::current()) {
  return make<detail::FromOptional<T>>({"source::from_optional", where}, std::move(value));
}

}  // namespace penstock::source
