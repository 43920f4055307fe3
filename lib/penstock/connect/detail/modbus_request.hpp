#pragma once

#include <penstock/connect/modbus_registers.hpp>

#include <cstdint>
#include <string>

namespace penstock::modbus::detail {

/// What a request is about. It has been checked against the limits of Modbus.
struct Request {
  /// Each throws `std::invalid_argument` for a request that cannot be made.
  static Request to_read(int unit, Table table, int address, std::int64_t count);
  static Request to_write(int unit, Table table, int address, std::int64_t count);

  /// Such as `read 2 holding registers at 10 of unit 1`.
  [[nodiscard]] std::string text() const;
  [[noreturn]] void refuse(const std::string& reason) const;

  bool reads;
  int unit;
  Table table;
  int address;
  std::int64_t count;
};

inline bool holds_bits(Table table) { return table == Table::coils || table == Table::discrete_inputs; }

}  // namespace penstock::modbus::detail
