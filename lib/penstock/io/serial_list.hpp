#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace penstock::serial {

struct PortInfo {
  std::string path;  ///< such as /dev/ttyACM0, which may change when the device is plugged in again
  /// Links that do not change: those in /dev/serial/by-id, which follow the device, and then those in
  /// /dev/serial/by-path, which follow the socket.
  std::vector<std::string> stable_names{};
};

/// The serial ports that are present, in the order of their paths. None is opened.
/// `root` is the directory that holds `dev` and `sys`.
std::vector<PortInfo> list(const std::filesystem::path& root = "/");

}  // namespace penstock::serial
