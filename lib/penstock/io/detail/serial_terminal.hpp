#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/io/descriptor.hpp>
#include <penstock/io/serial_options.hpp>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

/// What a serial port asks of Linux's terminal driver.
namespace penstock::serial::terminal {

enum class Control : bool { dtr, rts };

/// The bits of termios that `options` ask for, but for the speed.
struct Modes {
  unsigned control = 0;
  unsigned input = 0;
};
Modes modes_for(const Options& options);

/// Opens `path` for this caller alone: raw, non-blocking, with empty queues.
/// Throws OpenError, and changes no setting of a port that someone else holds.
detail::Descriptor open(const std::string& path, const Options& options);

/// Raises or lowers a control line. Returns what went wrong, if anything did.
std::optional<std::string> set(int descriptor, Control control, bool raised);

/// Throws the OpenError that says `path` cannot be opened for `cause`.
[[noreturn]] void refuse(const std::string& path, std::string_view cause);

/// Drops what was written and has not left yet, if the driver can. Those of many USB adapters cannot.
void discard_output(int descriptor) noexcept;

/// Waits until `queued()` is zero. Returns false once it has not fallen for `patience`.
bool await_empty(const std::function<int()>& queued, Duration patience);

/// Waits for written bytes as `await_empty` does, drops the rest, and lets others open the port.
/// The kernel would wait 30 s for a device that has stopped reading.
void release(int descriptor, Duration patience) noexcept;

}  // namespace penstock::serial::terminal
