#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/io/descriptor.hpp>

#include <string>
#include <string_view>

/// What a serial port asks of Linux's terminal driver.
namespace penstock::serial::terminal {

/// Opens `path` for this caller alone: raw, 8N1, no flow control, non-blocking, with empty queues.
/// Throws OpenError, and changes no setting of a port that someone else holds.
detail::Descriptor open(const std::string& path, int baud);

/// Throws the OpenError that says `path` cannot be opened for `cause`.
[[noreturn]] void refuse(const std::string& path, std::string_view cause);

/// Drops what was written and has not left yet.
void discard_output(int descriptor) noexcept;

/// Gives written bytes up to `limit` to leave, drops the rest, and lets others open the port.
/// Without this, closing a port whose device has stopped reading can block for 30 s.
void release(int descriptor, Duration limit) noexcept;

}  // namespace penstock::serial::terminal
