// Real firmware, built on the Arduino core, on a simulated ATmega328P.
#include <penstock/io/serial.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/queue.hpp>

#include <gmock/gmock.h>

#include <fstream>
#include <functional>
#include <sstream>

#include "child.hpp"

namespace penstock::firmware_test {
namespace {

using namespace std::chrono_literals;
using serial::Port;

std::function<std::string(Port&)> request(const std::string& line,
                                          const serial::RequestOptions& options = {}) {
  return [=](Port& port) { return port.request(line + "\n", options); };
}

bool is_ok(std::string_view line) { return line.starts_with("ok "); }

class Firmware : public testing::Test {
 protected:
  void SetUp() override { NEEDS(UNO, "simavr, avr-gcc and the Arduino core"); }
  ~Firmware() override { rt.shutdown(10s); }

  Runtime rt{{.threads = 2}};
};

TEST_F(Firmware, ACommandQueuedAtOnceOutlastsTheResetAndTheBannerAndAnEventAreNoReplies) {
  const Child uno{{UNO, BENCH_ELF}};
  const auto port = serial::open(rt, uno.read_line(), {.timeout = 20s, .settle = 20s});
  const auto lines = (serial::lines(port) | sink::queue()).run(rt);
  EXPECT_EQ(port.submit(request("first")).get(), "ok first");
  EXPECT_EQ(port.submit(request("event?", {.match = is_ok})).get(), "ok event?");
  EXPECT_EQ(lines.pull().get(), "READY");
  EXPECT_EQ(lines.pull().get(), "!door");
}

TEST_F(Firmware, TheLateReplyToASlowCommandGoesToNoTask) {
  const Child uno{{UNO, BENCH_ELF}};
  const auto port = serial::open(rt, uno.read_line(), {.timeout = 3s, .settle = 20s});
  const auto slow = port.submit(request("slow?", {.timeout = 100ms}));
  const auto next = port.submit(request("next", {.timeout = 20s}));
  EXPECT_THROW(slow.get(), serial::Timeout);
  EXPECT_EQ(next.get(), "ok next");
}

TEST_F(Firmware, TheArduinoExampleGivesTheSameOutputOnItsOwnSketch) {
  NEEDS(ARDUINO_EXAMPLE, "the examples");
  constexpr unsigned char button1_down = 0xFB, both_down = 0xF3;
  const Child uno{{UNO, SKETCH_ELF}};
  ASSERT_TRUE(uno.send(button1_down));
  Child example{{ARDUINO_EXAMPLE, "--port", uno.read_line()}};

  std::string printed = example.read_through("\nLED1=false\n");
  EXPECT_THAT(example.read_line(), testing::StartsWith("Press and release button 2"));
  ASSERT_TRUE(uno.send(both_down));
  printed += example.read_through("\n");
  ASSERT_TRUE(uno.send(button1_down));
  printed += example.finish();

  std::ostringstream expected;
  expected << std::ifstream{CHECKOUT "/examples/arduino/expected.txt"}.rdbuf();
  EXPECT_EQ(printed, expected.str());
}

}  // namespace
}  // namespace penstock::firmware_test
