#pragma once

#include <penstock/core/operator.hpp>

#include <exception>
#include <iosfwd>
#include <memory>

namespace penstock {

/// How a guard stands with its device.
struct ConnectionState {
  enum Phase : unsigned char {
    connecting,    ///< the device is there, and tasks wait until it is ready
    connected,     ///< tasks run
    disconnected,  ///< tasks fail
    closed,        ///< the guard has ended
  };

  Phase phase = connecting;
  std::exception_ptr cause{};  ///< why it is disconnected

  /// The name of the phase.
  [[nodiscard]] std::string text() const;
};

/// Writes its `text`.
std::ostream& operator<<(std::ostream& out, const ConnectionState& state);

namespace detail {

class GuardHandle;

/// `Guard::state`.
Source<ConnectionState> states_of(const std::shared_ptr<GuardHandle>& guard, const Where& where);

}  // namespace detail
}  // namespace penstock
