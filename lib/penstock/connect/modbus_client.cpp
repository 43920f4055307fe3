#include <penstock/connect/modbus_client.hpp>

#include <penstock/connect/detail/modbus_transport.hpp>

namespace penstock::modbus {

using detail::Request;

Registers Client::read(int unit, Table table, int address, int count) {
  const Request request = Request::to_read(unit, table, address, count);
  if (detail::holds_bits(table)) {
    const auto function = table == Table::coils ? modbus_read_bits : modbus_read_input_bits;
    std::vector<std::uint8_t> bits(static_cast<std::size_t>(count));
    transport_->exchange(request, [&](modbus_t* bus) { return function(bus, address, count, bits.data()); });
    return {bits.begin(), bits.end()};
  }
  const auto function =
      table == Table::holding_registers ? modbus_read_registers : modbus_read_input_registers;
  Registers registers(static_cast<std::size_t>(count));
  transport_->exchange(request,
                       [&](modbus_t* bus) { return function(bus, address, count, registers.data()); });
  return registers;
}

std::vector<bool> Client::read_coils(int unit, int address, int count) {
  const Registers bits = read(unit, Table::coils, address, count);
  return {bits.begin(), bits.end()};
}

std::vector<bool> Client::read_discrete_inputs(int unit, int address, int count) {
  const Registers bits = read(unit, Table::discrete_inputs, address, count);
  return {bits.begin(), bits.end()};
}

Registers Client::read_holding_registers(int unit, int address, int count) {
  return read(unit, Table::holding_registers, address, count);
}

Registers Client::read_input_registers(int unit, int address, int count) {
  return read(unit, Table::input_registers, address, count);
}

void Client::write_coil(int unit, int address, bool value) {
  transport_->exchange(Request::to_write(unit, Table::coils, address, 1),
                       [&](modbus_t* bus) { return modbus_write_bit(bus, address, value ? 1 : 0); });
}

void Client::write_register(int unit, int address, std::uint16_t value) {
  transport_->exchange(Request::to_write(unit, Table::holding_registers, address, 1),
                       [&](modbus_t* bus) { return modbus_write_register(bus, address, value); });
}

void Client::write_coils(int unit, int address, const std::vector<bool>& values) {
  const Request request = Request::to_write(unit, Table::coils, address, std::ssize(values));
  const std::vector<std::uint8_t> bits(values.begin(), values.end());
  transport_->exchange(request, [&](modbus_t* bus) {
    return modbus_write_bits(bus, address, static_cast<int>(bits.size()), bits.data());
  });
}

void Client::write_registers(int unit, int address, const Registers& values) {
  const Request request = Request::to_write(unit, Table::holding_registers, address, std::ssize(values));
  transport_->exchange(request, [&](modbus_t* bus) {
    return modbus_write_registers(bus, address, static_cast<int>(values.size()), values.data());
  });
}

void Client::mask_write_register(int unit, int address, std::uint16_t and_mask, std::uint16_t or_mask) {
  transport_->exchange(Request::to_write(unit, Table::holding_registers, address, 1), [&](modbus_t* bus) {
    return modbus_mask_write_register(bus, address, and_mask, or_mask);
  });
}

Registers Client::write_and_read_registers(int unit, int write_address, const Registers& values,
                                           int read_address, int count) {
  const Request write = Request::to_write(unit, Table::holding_registers, write_address, std::ssize(values));
  if (write.count > MODBUS_MAX_WR_WRITE_REGISTERS)
    write.refuse("a request that also reads takes at most 121");
  const Request request = Request::to_read(unit, Table::holding_registers, read_address, count);
  Registers registers(static_cast<std::size_t>(count));
  transport_->exchange(request, [&](modbus_t* bus) {
    return modbus_write_and_read_registers(bus, write_address, static_cast<int>(values.size()), values.data(),
                                           read_address, count, registers.data());
  });
  return registers;
}

}  // namespace penstock::modbus
