#pragma once

#include <penstock/guard/guard.hpp>
#include <penstock/io/serial_port.hpp>

#include <string>

namespace penstock::serial {

/// Opens the port at `path`, or throws `OpenError`, and puts a guard in front of it.
///
/// The first task waits until the device has settled. After a task that failed or met a timeout, the
/// next waits until the line has gone quiet, so that it is never given another's reply. Closing the
/// guard ends a read or a write in progress.
Guard<Port> open(Engine& engine, const std::string& path, const Options& options = {});

}  // namespace penstock::serial
