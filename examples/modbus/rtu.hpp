// Two functions of Modbus RTU, as tasks for a guarded port.
#pragma once

#include <penstock/io/serial.hpp>

#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace rtu {

using penstock::serial::Port;

inline constexpr char read_holding = 0x03;
inline constexpr char write_single = 0x06;
inline constexpr char refusal_bit = static_cast<char>(0x80);

/// Frames are apart by 3.5 characters of 11 bits, and by no less than 1.75 ms.
inline penstock::Duration gap_at(int baud) {
  return std::chrono::microseconds{baud > 19200 ? 1750 : 38'500'000 / baud + 1};
}

inline std::string word(std::uint16_t value) {
  return {static_cast<char>(value >> 8), static_cast<char>(value)};
}

inline std::uint16_t word_at(std::string_view frame, std::size_t at) {
  return static_cast<std::uint16_t>(static_cast<std::uint8_t>(frame.at(at)) << 8 |
                                    static_cast<std::uint8_t>(frame.at(at + 1)));
}

/// `frame`, followed by its CRC-16.
inline std::string sealed(const std::string& frame) {
  unsigned crc = 0xFFFF;
  for (const char byte : frame) {
    crc ^= static_cast<std::uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xA001 : 0);
  }
  return frame + static_cast<char>(crc) + static_cast<char>(crc >> 8);
}

/// Sends a request, and returns what its reply has between the function and the CRC: `size` bytes.
/// It reads by length, since a USB adapter puts pauses inside a frame.
inline std::string exchange(Port& port, int unit, char function, const std::string& data, std::size_t size) {
  const std::string head{static_cast<char>(unit), function};
  port.write(sealed(head + data));
  std::string reply{port.read_exact(2).view()};
  const bool refused = (reply[1] & refusal_bit) != 0;
  reply += port.read_exact((refused ? 1 : size) + 2).view();

  const std::string who = "unit " + std::to_string(unit);
  if (sealed(reply.substr(0, reply.size() - 2)) != reply)
    throw std::runtime_error{"a reply from " + who + " has a wrong CRC"};
  if (refused) {
    port.end_exchange();
    throw std::runtime_error{who + " refused with exception " +
                             std::to_string(static_cast<std::uint8_t>(reply[2]))};
  }
  if (!reply.starts_with(head)) throw std::runtime_error{"a reply was not to the request for " + who};
  return reply.substr(2, size);
}

inline std::uint16_t read_register(Port& port, int unit, std::uint16_t address) {
  return word_at(exchange(port, unit, read_holding, word(address) + word(1), 3), 1);
}

inline void write_register(Port& port, int unit, std::uint16_t address, std::uint16_t value) {
  const std::string data = word(address) + word(value);
  if (exchange(port, unit, write_single, data, data.size()) != data)
    throw std::runtime_error{"the write was not confirmed"};
}

}  // namespace rtu
