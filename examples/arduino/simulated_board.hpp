// What sketch/sketch.ino does, without the hardware. Button 1 is held down.
#pragma once

#include <penstock/testkit/simulated_device.hpp>

#include <atomic>
#include <chrono>
#include <string>
#include <utility>

class SimulatedBoard {
 public:
  [[nodiscard]] const std::string& path() const { return device_.path(); }

  /// Holds button 2 down until it has been read ten times.
  void click_button2() { readings_down_ = 10; }

 private:
  std::string answer(const std::string& line) {
    if (std::exchange(garble_next_, false)) return "#?%";
    if (line == "LED1=true" || line == "LED1=false") return line;
    if (line == "button1?") return "true";
    if (line == "button2?") return read_button2() ? "true" : "false";
    if (line == "noise") {
      garble_next_ = true;
      return "ok";
    }
    return "error: There is no " + line.substr(0, line.find_first_of("?="));
  }

  bool read_button2() {
    if (readings_down_ == 0) return false;
    --readings_down_;
    return true;
  }

  std::atomic<int> readings_down_ = 0;
  bool garble_next_ = false;
  penstock::testkit::SimulatedDevice device_{
      [this](const std::string& line) { return answer(line) + "\r\n"; },
      {.boot = std::chrono::milliseconds{100}, .banner = "READY\r\n"}};
};
