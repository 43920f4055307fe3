#pragma once

#include <penstock/core/errors.hpp>

namespace penstock::serial {

/// The base of all that can go wrong with a port. Every message names the port and the cause.
struct PortError : Error {
  using Error::Error;
};

/// The path is missing, forbidden, busy or no terminal, or the options make no sense.
struct OpenError : PortError {
  using PortError::PortError;
};

/// A read or a write missed its deadline, or the line would not go quiet.
struct Timeout : PortError {
  using PortError::PortError;
};

/// The device is gone. The port stays so, unless its guard was told to `reopen`.
struct Disconnected : PortError {
  using PortError::PortError;
};

/// A byte arrived with wrong parity or with no stop bit, or a break came in its place.
struct ParityError : PortError {
  using PortError::PortError;
};

/// With `Options::echo`, other bytes came back than were written: someone else was sending too.
struct Collision : PortError {
  using PortError::PortError;
};

/// More than `Options::max_line` bytes came with no end to the line or frame.
struct LineTooLong : PortError {
  using PortError::PortError;
};

}  // namespace penstock::serial
