#pragma once

#include <penstock/connect/modbus_registers.hpp>
#include <penstock/testkit/simulated_device.hpp>

#include <memory>
#include <vector>

namespace penstock::modbus {

/// The units of an RTU line, served by libmodbus, for tests and demonstrations without hardware.
///
///     modbus::SimulatedUnits meters{{1, 2, 3}};
///     meters.set(1, modbus::Table::input_registers, 0, modbus::encode(230.5F));
///     testkit::SimulatedDevice line = meters.plug_in();
///     auto bus = modbus::rtu(rt, line.path());
///
/// This is a handle, which any thread may use.
class SimulatedUnits {
 public:
  /// Each table of each unit has `size` addresses, which hold 0. A request beyond them gets exception 2.
  explicit SimulatedUnits(const std::vector<int>& units, int size = 1000);

  /// Changes a table from `address` on. A bit is set by any value but 0.
  void set(int unit, Table table, int address, const Registers& values) const;
  [[nodiscard]] Registers get(int unit, Table table, int address, int count = 1) const;

  /// A line with these units on it. They keep their values from one line to the next.
  [[nodiscard]] testkit::SimulatedDevice plug_in() const;
  /// What such a line runs, for a test that wraps it to delay or damage replies. It takes bytes, not lines.
  [[nodiscard]] testkit::SimulatedDevice::Firmware firmware() const;

 private:
  class Memory;
  std::shared_ptr<Memory> memory_;
};

}  // namespace penstock::modbus
