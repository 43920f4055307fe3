#include <penstock/testkit/simulated_device.hpp>

#include <gmock/gmock.h>
#include <support/stream_test.hpp>

#include <stdexcept>
#include <thread>

#include "../io/devices.hpp"

namespace penstock::simulated_device_test {
namespace {

using namespace std::chrono_literals;
using namespace devices;
using namespace guard_helpers;
using serial::Port;
using testkit::SimulatedDevice;

TEST(SimulatedDevice, AnswersEachLineHoweverItIsCut) {
  SimulatedDevice device{acknowledge};
  Port port{device.path(), patient};
  port.write("a\nb");
  EXPECT_EQ(port.read_line(), "ok a");
  EXPECT_EQ(ask(port, "c"), "ok bc");
}

TEST(SimulatedDevice, SendsOnlyWhileItsPortIsOpen) {
  SimulatedDevice device;
  EXPECT_FALSE(device.is_open());
  EXPECT_FALSE(device.send("lost\n"));
  {
    Port port{device.path(), patient};
    EXPECT_TRUE(device.is_open());
    EXPECT_TRUE(device.send("event\n"));
    EXPECT_EQ(port.read_line(), "event");
  }
  EXPECT_FALSE(device.is_open());
}

TEST(SimulatedDevice, LosesWhatIsSentWhileItStarts) {
  SimulatedDevice device{acknowledge, {.boot = 500ms, .banner = "READY\n"}};
  Port port{device.path(), patient};
  EXPECT_EQ(ask(port, "early"), "READY");
  EXPECT_EQ(ask(port, "late"), "ok late");
}

TEST(SimulatedDevice, UnpluggingEndsASendThatWaitsForRoom) {
  SimulatedDevice device;
  Port port{device.path(), patient};
  const std::jthread sender{[&] { EXPECT_FALSE(device.send(std::string(1 << 20, 'x'))); }};
  port.read_some(1);
  device.unplug();
  EXPECT_FALSE(device.is_open());
}

TEST(SimulatedDevice, FirmwareThatThrowsIsLoggedAndUnplugsIt) {
  CapturedLog log;
  SimulatedDevice device{[](const std::string&) -> std::string { throw std::runtime_error{"on purpose"}; }};
  Port port{device.path(), patient};
  EXPECT_THROW(ask(port, "anything"), serial::Disconnected);
  EXPECT_THAT(log.text(), testing::HasSubstr(device.path() + " threw: on purpose"));
}

}  // namespace
}  // namespace penstock::simulated_device_test
