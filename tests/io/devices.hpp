#pragma once

#include <penstock/io/serial_port.hpp>
#include <penstock/testkit/simulated_device.hpp>

#include <filesystem>
#include <string>

#include "../guard/helpers.hpp"

namespace penstock::devices {

inline const serial::Options patient{.timeout = guard_helpers::never, .settle = {}};

inline std::string acknowledge(const std::string& line) { return "ok " + line + "\r\n"; }

inline std::string say_nothing(const std::string&) { return {}; }

inline std::string ask(serial::Port& port, const std::string& line) {
  port.write(line + "\n", guard_helpers::never);
  return port.read_line(guard_helpers::never);
}

/// Points `link` at `device` in one step, as udev does.
inline void plug_in(const testkit::SimulatedDevice& device, const std::string& link) {
  std::filesystem::create_symlink(device.path(), link + ".new");
  std::filesystem::rename(link + ".new", link);
}

/// Matches a message that names the port and the cause.
inline auto names(const std::string& path, const std::string& cause) {
  return testing::AllOf(testing::HasSubstr(path), testing::HasSubstr(cause));
}

}  // namespace penstock::devices
