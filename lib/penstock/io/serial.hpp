#pragma once

#include <penstock/core/overflow.hpp>
#include <penstock/guard/guard.hpp>
#include <penstock/io/serial_list.hpp>
#include <penstock/io/serial_port.hpp>

#include <string>

namespace penstock::serial {

/// Opens the port at `path`, or throws `OpenError`, and puts a guard in front of it. With `reopen`, a port
/// that is absent is no error: the guard starts as disconnected.
///
/// The first task waits until the device has settled. After a task that failed before its reply was whole,
/// the next waits until the line has gone quiet, so that it is never given another's reply. While the device
/// is unplugged, tasks fail with `Disconnected`; none is kept for later, or run a second time. Closing the
/// guard ends a read or a write in progress.
Guard<Port> open(Engine& engine, const std::string& path, const Options& options = {});

struct LinesOptions {
  Count buffer = 4096;                 ///< how many lines may wait for the stream
  Overflow overflow = Overflow::fail;  ///< any but `backpressure`: a device cannot be made to wait
};

/// A source of every line that no task takes, from the moment `run` returns: events, banners and late
/// replies. It never holds a task up. It completes when the guard closes or the runtime shuts down, and
/// fails with `Disconnected` at an unplug, unless the guard reopens. A line over `max_line` comes in pieces.
/// A line with a byte of wrong parity is left out, and logged.
Source<std::string> lines(const Guard<Port>& guard, const LinesOptions& options = {},
                          Where where = Where::current());

}  // namespace penstock::serial
