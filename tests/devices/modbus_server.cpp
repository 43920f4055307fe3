// Unit 1 of a Modbus RTU bus, by libmodbus, on a pseudo-terminal. Its ten holding registers start as
// 0, 1000, 2000 and so on. When standard input ends, it prints them and ends too.
#include <modbus.h>

#include <cstdint>

#include "terminal.hpp"

int main() {
  const int device = announce_terminal();
  modbus_t* const server = modbus_new_rtu("unused", 19200, 'N', 8, 1);
  modbus_mapping_t* const memory = modbus_mapping_new(0, 0, 10, 0);
  if (server == nullptr || memory == nullptr) return 1;
  modbus_set_slave(server, 1);
  modbus_set_socket(server, device);
  for (int i = 0; i < memory->nb_registers; ++i)
    memory->tab_registers[i] = static_cast<std::uint16_t>(1000 * i);

  while (events_of(STDIN_FILENO, 1) == 0) {
    std::array<std::uint8_t, MODBUS_RTU_MAX_ADU_LENGTH> request{};
    const int size = events_of(device) == POLLIN ? modbus_receive(server, request.data()) : 0;
    if (size > 0) modbus_reply(server, request.data(), size, memory);
  }
  for (int i = 0; i < memory->nb_registers; ++i) std::printf("%d ", memory->tab_registers[i]);
  modbus_mapping_free(memory);
  modbus_free(server);
}
