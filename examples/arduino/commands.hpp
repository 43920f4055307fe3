// The tasks that talk to sketch/sketch.ino. Each sends one line and reads one back.
#pragma once

#include <penstock/io/serial.hpp>

#include <stdexcept>
#include <string>

namespace commands {

using penstock::serial::Port;

inline std::string ask(Port& port, const std::string& request) {
  const std::string error = "error: ";
  auto reply = port.request(request + "\n");
  if (reply.starts_with(error)) throw std::runtime_error{reply.substr(error.size())};
  return reply;
}

inline void require_sense(bool understood) {
  if (!understood) throw std::runtime_error{"Communication error"};
}

/// Switches LED 1, and returns the board's confirmation.
inline auto set_led(bool on) {
  return [request = std::string{on ? "LED1=true" : "LED1=false"}](Port& port) {
    auto reply = ask(port, request);
    require_sense(reply == request);
    return reply;
  };
}

/// Returns whether a button is pressed.
inline auto read_button(int number) {
  return [number](Port& port) {
    const auto reply = ask(port, "button" + std::to_string(number) + "?");
    require_sense(reply == "true" || reply == "false");
    return reply == "true";
  };
}

/// Makes the board garble its next reply.
inline void make_noise(Port& port) { require_sense(ask(port, "noise") == "ok"); }

}  // namespace commands
