#pragma once

#include <penstock/guard/connection.hpp>
#include <penstock/guard/detail/bulletin.hpp>

#include <memory>

namespace penstock {

namespace detail {
class StateReporter;
}

/// Tells how a source or a sink stands with its broker. Give a copy to one of them, as the option `monitor`.
class ConnectionMonitor {
 public:
  /// A source of the present `ConnectionState`, and then of each change. `closed` says that a run has ended,
  /// and has its failure for a cause; a restart may follow. The source completes once no copy of the monitor
  /// is left. A reader that falls 64 changes behind loses the oldest.
  [[nodiscard]] Source<ConnectionState> state(Where where = Where::current()) const {
    const char* const name = "ConnectionMonitor::state";
    return source::make<States::Reader>({name, where}, states_, name, std::size_t{64}, Overflow::drop_head);
  }

 private:
  friend detail::StateReporter;
  using States = detail::Bulletin<ConnectionState>;

  std::shared_ptr<States> states_ = std::make_shared<States>(ConnectionState{});
  std::shared_ptr<States> writer_ = detail::handle_to(states_, [](States& states) { states.end(nullptr); });
};

}  // namespace penstock
