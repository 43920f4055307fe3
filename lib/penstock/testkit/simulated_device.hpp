#pragma once

#include <penstock/core/clock.hpp>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace penstock::testkit {

/// How a `SimulatedDevice` starts and reads.
struct DeviceOptions {
  /// How long the device takes to start each time its port is opened. It loses what is sent meanwhile.
  Duration boot{};
  /// What it sends once it has started.
  std::string banner{};
  /// Whether the firmware is given lines, without their LF, or bytes as they come.
  /// A line of more than a megabyte is given in pieces.
  bool lines = true;
};

/// A serial device on a real pseudo-terminal, for tests and demonstrations without hardware.
///
///     testkit::SimulatedDevice device{[](const std::string& line) { return "ok " + line + "\n"; }};
///     auto guard = serial::open(rt, device.path(), {.settle = 0s});
///
/// A pseudo-terminal has no speed, parity or control lines, so it proves nothing about those.
class SimulatedDevice {
 public:
  /// Turns a request into the bytes to send back, which may be none. It runs on the device's own
  /// thread, and nothing is read while it does. If it throws, the device logs that and unplugs itself.
  using Firmware = std::function<std::string(const std::string&)>;

  /// A device without firmware never reads, so writes to it block once the buffers are full.
  explicit SimulatedDevice(Firmware firmware = {}, DeviceOptions options = {});
  SimulatedDevice(const SimulatedDevice&) = delete;
  SimulatedDevice& operator=(const SimulatedDevice&) = delete;
  ~SimulatedDevice();

  /// The port to open, such as /dev/pts/3.
  [[nodiscard]] const std::string& path() const noexcept;

  /// Whether any program has the port open.
  [[nodiscard]] bool is_open() const;

  /// Sends bytes unasked, from any thread, and waits for room if there is none.
  /// Returns false if the port is closed or the device unplugged before all have gone.
  bool send(std::string_view bytes);

  /// Pulls the cable, from any thread: reads and writes on the port fail, and its path disappears.
  void unplug();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace penstock::testkit
