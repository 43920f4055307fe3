#include <penstock/io/descriptor.hpp>
#include <penstock/io/serial_port.hpp>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>

#include <filesystem>
#include <thread>

#include "devices.hpp"

namespace penstock::serial_port_test {
namespace {

using namespace std::chrono_literals;
using namespace devices;
using namespace guard_helpers;
using serial::Port;
using testkit::SimulatedDevice;

/// A second look at a port, from a program that asks for no lock. Make it before the port is opened.
class Onlooker {
 public:
  explicit Onlooker(const std::string& path) : port_{::open(path.c_str(), O_RDWR | O_NOCTTY)} {}

  [[nodiscard]] termios settings() const {
    termios current{};
    EXPECT_EQ(::tcgetattr(port_.get(), &current), 0);
    return current;
  }

  [[nodiscard]] speed_t speed() const {
    const auto current = settings();
    return ::cfgetospeed(&current);
  }

  [[nodiscard]] bool exclusive() const {
    int flag = 0;
    EXPECT_EQ(::ioctl(port_.get(), TIOCGEXCL, &flag), 0);
    return flag != 0;
  }

  void cook() const {
    auto cooked = settings();
    cooked.c_iflag |= ICRNL | IXON | IXOFF | ISTRIP | PARMRK;
    cooked.c_oflag |= OPOST | ONLCR;
    cooked.c_lflag |= ICANON | ECHO | ISIG | IEXTEN;
    EXPECT_EQ(::tcsetattr(port_.get(), TCSANOW, &cooked), 0);
  }

 private:
  detail::Descriptor port_;
};

std::string open_error(const std::string& path, const serial::Options& options = {}) {
  return error_of<serial::OpenError>([&] { const Port port{path, options}; });
}

TEST(SerialOpen, NamesAMissingPath) {
  const auto path = testing::TempDir() + "penstock-no-such-port";
  EXPECT_THAT(open_error(path), names(path, "no such file"));
}

TEST(SerialOpen, RefusesWhatIsNoTerminalAndLeavesItAlone) {
  const auto file = testing::TempDir() + "penstock-plain-" + std::to_string(::getpid());
  const detail::Descriptor plain{::open(file.c_str(), O_CREAT | O_WRONLY, 0600)};
  ASSERT_EQ(::write(plain.get(), "kept", 4), 4);
  for (const auto& path : {file, testing::TempDir()})
    EXPECT_THAT(open_error(path), names(path, "not a terminal"));
  EXPECT_EQ(std::filesystem::file_size(file), 4U);
  std::filesystem::remove(file);
}

TEST(SerialOpen, NamesAMissingPermission) {
  SimulatedDevice device;
  ASSERT_EQ(::chmod(device.path().c_str(), 0), 0);
  std::string message;
  std::jthread{[&] {
    ::syscall(SYS_setfsuid, 65534);  // root may open anything; this gives that up on one thread
    message = open_error(device.path());
  }}.join();
  EXPECT_THAT(message, names(device.path(), "permission denied (is this user in the dialout group?)"));
}

TEST(SerialOpen, NamesAnOptionThatMakesNoSense) {
  SimulatedDevice device;
  const std::pair<serial::Options, const char*> cases[] = {{{.baud = 0}, "baud"},
                                                           {{.timeout = 0s}, "timeout"},
                                                           {{.settle = -1s}, "settle"},
                                                           {{.drain = -1s}, "drain"},
                                                           {{.max_line = 0}, "max_line"}};
  for (const auto& [options, name] : cases) {
    EXPECT_THAT(open_error(device.path(), options), names(device.path(), name));
  }
}

TEST(SerialOpen, ASecondOpenIsBusyAndLeavesTheFirstAlone) {
  SimulatedDevice device{acknowledge};
  const Onlooker onlooker{device.path()};
  Port first{device.path(), {.baud = 9600, .timeout = never}};
  ASSERT_TRUE(device.send("unread\n"));

  EXPECT_THAT(open_error(device.path(), {.baud = 115200}), names(device.path(), "busy"));
  EXPECT_EQ(onlooker.speed(), B9600);
  EXPECT_TRUE(onlooker.exclusive());
  EXPECT_EQ(first.read_line(), "unread");
  EXPECT_EQ(ask(first, "still"), "ok still");
}

TEST(SerialOpen, ClosingFreesThePort) {
  SimulatedDevice device{acknowledge};
  const Onlooker onlooker{device.path()};
  { const Port first{device.path()}; }
  EXPECT_FALSE(onlooker.exclusive());
  Port second{device.path(), {.baud = 250000}};
  EXPECT_EQ(ask(second, "again"), "ok again");
}

TEST(SerialPort, PassesEveryByteValueWhateverThePortWasSetTo) {
  std::string all, heard, echoed;
  for (int value = 0; value < 256; ++value) all += static_cast<char>(value);
  {
    SimulatedDevice device{[&](const std::string& bytes) { return heard += bytes, bytes; }, {.lines = false}};
    Onlooker{device.path()}.cook();
    Port port{device.path(), patient};
    port.write(all);
    while (echoed.size() < all.size()) echoed += std::string_view{port.read_some()};
  }
  EXPECT_EQ(heard, all);
  EXPECT_EQ(echoed, all);
}

TEST(SerialPort, SplitsLinesAndSharesItsInputWithReadSome) {
  SimulatedDevice device;
  Port port{device.path(), patient};
  device.send("a\nb\r\n\nc\rd\r\r\nxyz\n");
  for (const char* line : {"a", "b", "", "c\rd\r"}) EXPECT_EQ(port.read_line(), line);
  EXPECT_EQ(std::string_view{port.read_some(1)}, "x");
  EXPECT_EQ(port.read_line(Duration::max()), "yz");
  EXPECT_THROW(port.read_some(0), serial::PortError);
}

TEST(SerialPort, AReadTimesOutAndKeepsThePartThatCame) {
  SimulatedDevice device;
  Port port{device.path(), {.timeout = 5ms}};
  EXPECT_THAT(error_of<serial::Timeout>([&] { port.read_some(); }),
              names(device.path(), "5 ms: nothing came"));
  device.send("-half");
  port.read_some(1, never);
  EXPECT_THAT(error_of<serial::Timeout>([&] { port.read_line(); }), names(device.path(), "4 bytes came"));
  device.send(" done\n");
  EXPECT_EQ(port.read_line(never), "half done");
}

TEST(SerialPort, AcceptsALineUpToTheLimit) {
  SimulatedDevice device;
  Port port{device.path(), {.timeout = never, .max_line = 4}};
  device.send("1234\r\n12345\n");
  EXPECT_EQ(port.read_line(), "1234");
  EXPECT_THROW(port.read_line(), serial::LineTooLong);
}

TEST(SerialPort, RefusesAnEndlessLine) {
  SimulatedDevice device;
  const std::jthread babble{[&] {
    eventually([&] { return device.is_open(); });
    while (device.send(std::string(1000, 'x'))) continue;
  }};
  Port port{device.path(), patient};
  EXPECT_THAT(error_of<serial::LineTooLong>([&] { port.read_line(); }), names(device.path(), "65536 bytes"));
  device.unplug();
}

TEST(SerialPort, EveryCallSaysThatTheDeviceIsUnplugged) {
  SimulatedDevice device;
  Port port{device.path(), patient};
  device.unplug();
  const auto unplugged = names(device.path(), "disconnected");
  EXPECT_THAT(error_of<serial::Disconnected>([&] { port.read_line(); }), unplugged);
  EXPECT_THAT(error_of<serial::Disconnected>([&] { port.read_some(); }), unplugged);
  EXPECT_THAT(error_of<serial::Disconnected>([&] { port.write("x"); }), unplugged);
}

TEST(SerialPort, AnInterruptEndsAWaitWheneverItComes) {
  for (int round = 0; round < 50; ++round) {
    SimulatedDevice device;
    Port port{device.path(), patient};
    const std::jthread closer{[&] { port.interrupt(); }};
    EXPECT_THROW(port.read_line(), Aborted);
    EXPECT_THROW(port.write("x"), Aborted);
  }
}

TEST(SerialPort, WhatWasWrittenBeforeClosingArrives) {
  Gate arrived;
  SimulatedDevice device{[&](const std::string& line) {
    EXPECT_EQ(line, "last words");
    arrived.open();
    return "";
  }};
  Port{device.path(), patient}.write("last words\n");
  arrived.wait();
}

TEST(SerialExchange, ABannerEndsTheSettlingAndIsNoReply) {
  SimulatedDevice device{acknowledge, {.boot = 100ms, .banner = "Sensor v2\r\nREADY\r\n"}};
  Port port{device.path(), {.settle = never}};
  port.begin_exchange();
  EXPECT_EQ(ask(port, "first"), "ok first");
}

TEST(SerialExchange, AStrayByteIsNoBanner) {
  SimulatedDevice device{acknowledge, {.boot = 400ms, .banner = "READY\n"}};
  Port port{device.path(), {.settle = never}};
  device.send("\xff");
  port.begin_exchange();
  EXPECT_EQ(ask(port, "first"), "ok first");
}

TEST(SerialExchange, ADeviceWithNoBannerIsGivenTheWholeSettlingTime) {
  SimulatedDevice device{acknowledge};
  const auto start = std::chrono::steady_clock::now();
  Port port{device.path(), {.settle = 50ms}};
  port.begin_exchange();
  EXPECT_GE(std::chrono::steady_clock::now() - start, 50ms);
  EXPECT_EQ(ask(port, "first"), "ok first");
}

TEST(SerialExchange, WithNoSettlingTheBannerCanBeRead) {
  SimulatedDevice device;
  Port port{device.path(), patient};
  device.send("READY\n");
  port.begin_exchange();
  EXPECT_EQ(port.read_line(), "READY");
}

TEST(SerialExchange, ADeviceThatNeverStopsTalkingEndsBothWaits) {
  SimulatedDevice device;
  Port port{device.path(), {.timeout = never, .settle = 10ms, .drain = 10ms}};
  const std::jthread babble{[&] {
    while (device.send("$GPGGA\n")) continue;
  }};
  port.begin_exchange();
  port.read_line();
  port.abandon_exchange();
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(error_of<serial::Timeout>([&] { port.begin_exchange(); }),
                names(device.path(), "still sending"));
  }
  device.unplug();
}

TEST(SerialExchange, InputIsKeptIfDrainingIsOff) {
  SimulatedDevice device;
  Port port{device.path(), {.timeout = never, .settle = 0s, .drain = 0s}};
  EXPECT_THROW(port.read_line(1ms), serial::Timeout);
  device.send("kept\n");
  port.begin_exchange();
  EXPECT_EQ(port.read_line(), "kept");
}

TEST(SerialExchange, OneThatNeverUsedThePortNeedsNoDraining) {
  SimulatedDevice device{acknowledge};
  Port port{device.path(), patient};
  EXPECT_EQ(ask(port, "a"), "ok a");
  port.begin_exchange();
  port.abandon_exchange();
  port.begin_exchange();
  EXPECT_EQ(ask(port, "b"), "ok b");
}

}  // namespace
}  // namespace penstock::serial_port_test
