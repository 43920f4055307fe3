#pragma once

#include <penstock/connect/modbus_registers.hpp>
#include <penstock/io/serial_errors.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace penstock::modbus {

namespace detail {
class Transport;
}

using serial::Disconnected;
using serial::Timeout;

/// The unit has understood the request and refused it. The line is sound.
struct ExceptionReply : Error {
  ExceptionReply(const std::string& message, int refusing_unit, int exception_code)
      : Error(message), unit(refusing_unit), code(exception_code) {}

  int unit;
  int code;  ///< such as 2, for an illegal data address
};

/// What came was damaged, or was no reply to the request.
struct BadReply : Error {
  using Error::Error;
};

/// What a task of `modbus::rtu` or `modbus::tcp` is given. Each call is one request to one unit, and waits
/// for the reply. Addresses count from 0, as they do on the wire.
///
/// A call throws `ExceptionReply`, `BadReply`, `Timeout` or `Disconnected`, and `Aborted` once the guard is
/// closing. A request that Modbus cannot express is a `std::invalid_argument`, and is not sent.
class Client {
 public:
  explicit Client(std::shared_ptr<detail::Transport> transport) : transport_(std::move(transport)) {}
  Client(Client&&) noexcept = default;

  /// Function 1.
  std::vector<bool> read_coils(int unit, int address, int count);
  /// Function 2.
  std::vector<bool> read_discrete_inputs(int unit, int address, int count);
  /// Function 3.
  Registers read_holding_registers(int unit, int address, int count);
  /// Function 4.
  Registers read_input_registers(int unit, int address, int count);
  /// Reads from any table. Each bit becomes a register of 0 or 1.
  Registers read(int unit, Table table, int address, int count);

  /// Function 5.
  void write_coil(int unit, int address, bool value);
  /// Function 6.
  void write_register(int unit, int address, std::uint16_t value);
  /// Function 15.
  void write_coils(int unit, int address, const std::vector<bool>& values);
  /// Function 16.
  void write_registers(int unit, int address, const Registers& values);
  /// Function 22. The register becomes `(old & and_mask) | (or_mask & ~and_mask)`.
  void mask_write_register(int unit, int address, std::uint16_t and_mask, std::uint16_t or_mask);
  /// Function 23. The unit writes first.
  Registers write_and_read_registers(int unit, int write_address, const Registers& values, int read_address,
                                     int count);

  /// Reads a number from the holding registers.
  template <Number T>
  T read_holding(int unit, int address, WordOrder order = WordOrder::abcd) {
    return decode<T>(read_holding_registers(unit, address, width_of<T>), order);
  }
  /// Reads a number from the input registers.
  template <Number T>
  T read_input(int unit, int address, WordOrder order = WordOrder::abcd) {
    return decode<T>(read_input_registers(unit, address, width_of<T>), order);
  }
  /// Writes a number with function 16. Its type must be named, since that decides how many registers change.
  template <Number T>
  void write(int unit, int address, std::type_identity_t<T> value, WordOrder order = WordOrder::abcd) {
    write_registers(unit, address, encode<T>(value, order));
  }

 private:
  std::shared_ptr<detail::Transport> transport_;
};

}  // namespace penstock::modbus
