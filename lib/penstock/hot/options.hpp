#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/count.hpp>

#include <optional>

namespace penstock {

/// How much a hot source holds.
struct HotOptions {
  /// How far the producer may run ahead of the slowest subscriber. By default 4,096 elements, or fewer once
  /// they own 4 MiB.
  std::optional<Count> buffer{};
  /// How many earlier elements a new subscriber is given first.
  Count replay = 0;
  /// Of those, only the ones that are younger than this.
  Duration replay_span = Duration::max();
  /// What tells the age of an element that no stream fed in; real time if null. On virtual time, give
  /// `&rt.clock()`.
  const detail::Clock* clock = nullptr;
};

/// How much a broadcast or partition hub holds, and when it begins.
struct HubOptions {
  /// How far the producer may run ahead of a consumer. By default 1,024 elements, or fewer once they own 4
  /// MiB.
  std::optional<Count> buffer{};
  /// Nothing is read until this many consumers are there.
  Count wait_for = 0;
};

}  // namespace penstock
