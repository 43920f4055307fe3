// Unit 1 of a Modbus RTU bus, without the hardware. It has eight holding registers.
#pragma once

#include <penstock/testkit/simulated_device.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "rtu.hpp"

class SimulatedServer {
 public:
  [[nodiscard]] const std::string& path() const { return device_.path(); }

 private:
  std::string receive(const std::string& bytes) {
    input_ += bytes;
    return input_.size() < 8 ? "" : answer(std::exchange(input_, {}));
  }

  std::string answer(const std::string& frame) {
    if (frame[0] != 1 || rtu::sealed(frame.substr(0, 6)) != frame) return "";
    const std::uint16_t address = rtu::word_at(frame, 2);
    const char no_such_address = 2;
    if (address >= registers_.size())
      return rtu::sealed({frame[0], static_cast<char>(frame[1] | rtu::refusal_bit), no_such_address});
    if (frame[1] == rtu::read_holding)
      return rtu::sealed(frame.substr(0, 2) + '\2' + rtu::word(registers_[address]));
    registers_[address] = rtu::word_at(frame, 4);
    return frame;
  }

  std::string input_;
  std::array<std::uint16_t, 8> registers_{100, 101, 102, 103, 104, 105, 106, 107};
  penstock::testkit::SimulatedDevice device_{[this](const std::string& bytes) { return receive(bytes); },
                                             {.lines = false}};
};
