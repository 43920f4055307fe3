#pragma once

#include <penstock/core/operator.hpp>

namespace penstock::detail {

template <class In>
struct CancelAtOnce : Stage<In, void> {
  Ack ready(auto& /*next*/) { return Ack::stop; }
  Ack push(In&& /*element*/, auto& /*next*/) { return Ack::stop; }
};

template <class In>
struct NeverAsks : Stage<In, void> {
  static constexpr bool stateless = true;

  Waker waiting{};  // its silence is meant, and no deadlock

  void start(Context& context) { waiting = context.waker(); }
  Ack ready(auto& /*next*/) { return Ack::pause; }
  Ack push(In&& /*element*/, auto& /*next*/) { return Ack::pause; }
};

}  // namespace penstock::detail

namespace penstock::sink {

/// Cancels upstream without asking for an element. Gives a `Future<void>`.
///
///     source::never<int>() | sink::cancelled()   // done
///
/// Cancels        at once
/// Holds          nothing
/// Pekko          Sink.cancelled
inline auto cancelled(Where where = Where::current()) {
  return result_of(flow::make<detail::CancelAtOnce>({"sink::cancelled", where}));
}

/// Never asks for an element. Gives a `Future<void>`, which ends if upstream does.
///
///     source::empty<int>() | sink::never()   // done
///
/// Backpressures  always
/// Cancels        never
/// Holds          nothing
/// Pekko          Sink.never
inline auto never(Where where = Where::current()) {
  return result_of(flow::make<detail::NeverAsks>({"sink::never", where}));
}

}  // namespace penstock::sink
