#include <penstock/connect/detail/modbus_request.hpp>

#include <modbus.h>

#include <array>
#include <stdexcept>

namespace penstock::modbus::detail {
namespace {

constexpr int highest_unit = 247;
constexpr int addresses = 65536;

Request checked(const Request& request, int most) {
  if ((request.unit < 0 || request.unit > highest_unit) && request.unit != MODBUS_TCP_SLAVE)
    request.refuse("a unit is from 0 to 247, or 255 over TCP");
  if (request.count < 1 || request.count > most)
    request.refuse("one request takes from 1 to " + std::to_string(most));
  if (request.address < 0 || request.address + request.count > addresses)
    request.refuse("addresses are from 0 to 65535");
  return request;
}

}  // namespace

Request Request::to_read(int unit, Table table, int address, std::int64_t count) {
  return checked({true, unit, table, address, count},
                 holds_bits(table) ? MODBUS_MAX_READ_BITS : MODBUS_MAX_READ_REGISTERS);
}

Request Request::to_write(int unit, Table table, int address, std::int64_t count) {
  return checked({false, unit, table, address, count},
                 holds_bits(table) ? MODBUS_MAX_WRITE_BITS : MODBUS_MAX_WRITE_REGISTERS);
}

std::string Request::text() const {
  constexpr std::array things{" coil", " discrete input", " holding register", " input register"};
  return (reads ? "read " : "write ") + std::to_string(count) + things.at(static_cast<std::size_t>(table)) +
         (count == 1 ? " at " : "s at ") + std::to_string(address) + " of unit " + std::to_string(unit);
}

void Request::refuse(const std::string& reason) const {
  throw std::invalid_argument{"cannot " + text() + ": " + reason};
}

}  // namespace penstock::modbus::detail
