#pragma once

#include <penstock/guard/detail/handle.hpp>
#include <penstock/guard/options.hpp>
#include <penstock/io/serial_port.hpp>

#include <memory>
#include <string>

namespace penstock::detail {

/// What a guard needs to own a serial port, alone or as a part of its resource.
struct SerialResource {
  serial::Port port;
  GuardOptions<serial::Port> hooks;
  std::shared_ptr<DeviceNews> news;
};

/// Opens the port as `serial::open` does.
SerialResource serial_resource(const std::string& path, const serial::Options& options);

}  // namespace penstock::detail
