#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/io/descriptor.hpp>
#include <penstock/io/detail/serial_driver.hpp>
#include <penstock/io/serial_errors.hpp>
#include <penstock/io/serial_options.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

/// What a serial port asks of Linux's terminal driver.
namespace penstock::serial::terminal {

enum class Control : bool { dtr, rts };

/// No device is plugged in at the path.
struct Absent : OpenError {
  using OpenError::OpenError;
};

/// Returns `options`, or throws OpenError if they make no sense.
Options checked(const std::string& path, Options options);

/// The bits of termios that `options` ask for, but for the speed.
struct Modes {
  unsigned control = 0;
  unsigned input = 0;
};
Modes modes_for(const Options& options);

/// How long one byte takes on the wire.
Duration byte_time(const Options& options);

/// Opens `path` for this caller alone: raw, non-blocking, with empty queues.
/// Throws OpenError, and changes no setting of a port that someone else holds.
detail::Descriptor open(const std::string& path, const Options& options);

/// Raises or lowers a control line. Returns what went wrong, if anything did.
std::optional<std::string> set(int descriptor, Control control, bool raised);

/// Throws the OpenError that says `path` cannot be opened for `cause`.
[[noreturn]] void refuse(const std::string& path, std::string_view cause);

/// Drops what was written and has not left yet, if the driver can. Those of many USB adapters cannot.
void discard_output(int descriptor) noexcept;

/// How many written bytes the driver still has. Some count too many.
std::size_t unsent(int descriptor);
/// Whether the hardware says that it is still sending. Few USB adapters can.
bool transmitting(int descriptor);
/// How many errors of parity and framing the driver has counted.
int errors_counted(int descriptor);

/// Lets others open the port.
void release(int descriptor) noexcept;

}  // namespace penstock::serial::terminal
