#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/count.hpp>

namespace penstock {

/// How much a hot source holds.
struct HotOptions {
  /// How far the producer may run ahead of the slowest subscriber.
  Count buffer = 4096;
  /// How many earlier elements a new subscriber is given first.
  Count replay = 0;
  /// Of those, only the ones that are younger than this.
  Duration replay_span = Duration::max();
  /// What tells the age of an element that no stream fed in; real time if null. On virtual time, give
  /// `&rt.clock()`.
  const Clock* clock = nullptr;
};

/// How much a broadcast or partition hub holds, and when it begins.
struct HubOptions {
  /// How far the producer may run ahead of a consumer.
  Count buffer = 1024;
  /// Nothing is read until this many consumers are there.
  Count wait_for = 0;
};

}  // namespace penstock
