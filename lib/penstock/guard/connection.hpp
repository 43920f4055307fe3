#pragma once

#include <penstock/guard/bulletin.hpp>

#include <exception>
#include <iosfwd>
#include <string>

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
};

/// Writes the name of the phase.
std::ostream& operator<<(std::ostream& out, const ConnectionState& state);

namespace detail {

/// What a guard of a device tells streams without their queueing a task.
struct DeviceNews {
  Bulletin<ConnectionState> states{ConnectionState{}};
  Bulletin<std::string> lines;
};

}  // namespace detail
}  // namespace penstock
