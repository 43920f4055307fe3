#include <penstock/io/descriptor.hpp>
#include <penstock/io/detail/serial_terminal.hpp>
#include <penstock/io/serial_list.hpp>
#include <penstock/io/serial_port.hpp>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>

#include <filesystem>
#include <support/emulation.hpp>
#include <thread>

#include "../support/scratch.hpp"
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
  SKIP_UNDER_QEMU("other user in its namespace");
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
  const std::pair<serial::Options, const char*> cases[] = {
      {{.baud = 0}, "baud"},
      {{.timeout = 0s}, "timeout"},
      {{.settle = -1s}, "settle"},
      {{.drain = -1s}, "drain"},
      {{.max_line = 0}, "max_line"},
      {{.data_bits = 4}, "data_bits must"},
      {{.data_bits = 9}, "data_bits must"},
      {{.stop_bits = 0}, "stop_bits"},
      {{.stop_bits = 3}, "stop_bits"},
      {{.gap = 1s}, "gap"},
      {{.flow_control = serial::FlowControl::rts_cts, .rts = true}, "flow_control drives"},
      {{.rts = true, .rs485 = serial::Rs485{}}, "rs485 drives"},
      {{.rs485 = serial::Rs485{.delay_after = 101ms}}, "delays of rs485"},
      {{.rs485 = serial::Rs485{}}, is_emulated() ? "not implemented" : "no RS-485 mode"},
      {{.min_backoff = 0s}, "min_backoff"},
      {{.max_backoff = 99ms}, "max_backoff"}};
  for (const auto& [options, name] : cases) {
    EXPECT_THAT(open_error(device.path(), options), names(device.path(), name));
  }
  EXPECT_NO_THROW((Port{device.path(), {.baud = 1, .gap = 999ms, .max_line = 1, .max_backoff = 100ms}}));
}

TEST(SerialOpen, ASecondOpenIsBusyAndLeavesTheFirstAlone) {
  SimulatedDevice device{acknowledge};
  const Onlooker onlooker{device.path()};
  Port first{device.path(), {.baud = 9600, .timeout = never}};
  ASSERT_TRUE(device.send("unread\n"));

  EXPECT_THAT(open_error(device.path(), {.baud = 115200}), names(device.path(), "busy"));
  EXPECT_EQ(onlooker.speed(), B9600);
  EXPECT_EQ(first.read_line(), "unread");
  EXPECT_EQ(ask(first, "still"), "ok still");
}

TEST(SerialOpen, ClosingFreesThePort) {
  SimulatedDevice device{acknowledge};
  { const Port first{device.path()}; }
  Port second{device.path(), {.baud = 250000}};
  EXPECT_EQ(ask(second, "again"), "ok again");
}

// The mark would outlast a program that is killed, and then only root could open the port.
TEST(SerialOpen, APseudoTerminalIsNotMarkedExclusive) {
  SKIP_UNDER_QEMU("TIOCGEXCL");
  SimulatedDevice device;
  const Onlooker onlooker{device.path()};
  const Port port{device.path()};
  EXPECT_FALSE(onlooker.exclusive());
}

TEST(SerialOpen, SetsStopBitsAndFlowControlAndTheNextOpenClearsThem) {
  SimulatedDevice device;
  const Onlooker onlooker{device.path()};
  const auto modes = [&](const serial::Options& options) {
    const Port port{device.path(), options};
    return std::pair{onlooker.settings().c_cflag & (CSTOPB | CRTSCTS), onlooker.settings().c_iflag};
  };
  using Modes = std::pair<tcflag_t, tcflag_t>;
  EXPECT_EQ(modes({.stop_bits = 2, .flow_control = serial::FlowControl::rts_cts}),
            Modes(CSTOPB | CRTSCTS, INPCK | PARMRK));
  EXPECT_EQ(modes({.flow_control = serial::FlowControl::xon_xoff}), Modes(0, INPCK | PARMRK | IXON | IXOFF));
  EXPECT_EQ(modes({}), Modes(0, INPCK | PARMRK));
}

// A pseudo-terminal has none of these, so only the request and the refusal can be checked.
TEST(SerialOpen, AsksForParityAndDataBitsAndSaysWhatTheDriverCannotDo) {
  using serial::terminal::modes_for;
  EXPECT_EQ(modes_for({.data_bits = 7, .parity = serial::Parity::even}).control, unsigned{CS7 | PARENB});
  EXPECT_EQ(modes_for({.data_bits = 5, .parity = serial::Parity::odd}).control,
            unsigned{CS5 | PARENB | PARODD});
  EXPECT_EQ(modes_for({.parity = serial::Parity::odd}).input, unsigned{INPCK | PARMRK});

  SimulatedDevice device;
  EXPECT_THAT(open_error(device.path(), {.data_bits = 7}), names(device.path(), "cannot do the data_bits"));
  EXPECT_THAT(open_error(device.path(), {.parity = serial::Parity::even}),
              names(device.path(), "cannot do the parity"));
  EXPECT_THAT(open_error(device.path(), {.dtr = false}), names(device.path(), "DTR cannot be set"));
  Port port{device.path()};
  EXPECT_THAT(error_of<serial::PortError>([&] { port.set_rts(true); }),
              names(device.path(), "RTS cannot be set"));
}

TEST(SerialList, GivesTheHardwareWithItsStableNames) {
  namespace fs = std::filesystem;
  const Scratch root;
  EXPECT_TRUE(serial::list(root / "").empty());
  for (const char* name : {"tty0", "ttyS0/device", "ttyS1/device", "ttyACM0/device", "ttyUSB9/device"}) {
    fs::create_directories(root / "sys/class/tty/" + name);
  }
  root.write("sys/class/tty/ttyS0/type", "4\n");
  root.write("sys/class/tty/ttyS1/type", "0\n");
  for (const char* link : {"dev/serial/by-path/usb-1", "dev/serial/by-id/usb-Uno"}) {
    fs::create_directories(fs::path{root / link}.parent_path());
    fs::create_symlink("../../ttyACM0", root / link);
  }
  for (const char* name : {"dev/tty0", "dev/ttyS0", "dev/ttyS1", "dev/ttyACM0"}) root.write(name, "");

  const auto ports = serial::list(root / "");
  ASSERT_EQ(ports.size(), 2U);
  EXPECT_EQ(ports[0].path, root / "dev/ttyACM0");
  EXPECT_THAT(ports[0].stable_names,
              testing::ElementsAre(root / "dev/serial/by-id/usb-Uno", root / "dev/serial/by-path/usb-1"));
  EXPECT_EQ(ports[1].path, root / "dev/ttyS0");
}

TEST(SerialPort, ReadsByCountByDelimiterAndBySilenceWhereverTheInputIsCut) {
  SimulatedDevice device;
  Port port{device.path(), {.timeout = never, .max_line = 8}};
  device.send("ab");
  EXPECT_THROW(port.read_exact(3, 1ms), serial::Timeout);
  device.send("c12345678<");
  EXPECT_EQ(port.read_exact(3).view(), "abc");
  EXPECT_EQ(port.read_exact(0).view(), "");
  EXPECT_THROW(port.read_until("<>", 1ms), serial::Timeout);
  device.send(">frame");
  EXPECT_EQ(port.read_until("<>").view(), "12345678");
  EXPECT_EQ(port.read_frame(20ms).view(), "frame");
  EXPECT_THROW(port.read_frame(20ms, 1ms), serial::Timeout);
  device.send("123456789");
  EXPECT_THROW(port.read_frame(never), serial::LineTooLong);
  device.send("123456789<>");
  EXPECT_THROW(port.read_until("<>"), serial::LineTooLong);
  EXPECT_THROW(port.read_until(""), serial::PortError);
  EXPECT_THROW(port.read_frame(0s), serial::PortError);
}

TEST(SerialPort, ARequestTimesOutThoughLinesThatDoNotMatchNeverStop) {
  SimulatedDevice device;
  Port port{device.path(), patient};
  const std::jthread babble{[&] {
    while (device.send("tick\ntick\n")) continue;
  }};
  const auto is_ok = [](std::string_view line) { return line == "ok"; };
  EXPECT_THAT(error_of<serial::Timeout>([&] { port.request("?\n", {.match = is_ok, .timeout = 20ms}); }),
              names(device.path(), "waiting for a reply"));
  device.unplug();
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

TEST(SerialPort, BytesHaveNotLeftBeforeTheBaudRateAllows) {
  SimulatedDevice device{say_nothing};
  Port port{device.path(), {.baud = 9600, .timeout = 1ms}};
  const auto start = std::chrono::steady_clock::now();
  port.write(std::string(48, 'x'), never);  // 50 ms
  port.wait_until_sent(never);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 50ms);
}

TEST(SerialEcho, IsDroppedHoweverLongItIsAndWhatCameBeforeItIsKept) {
  SimulatedDevice adapter{
      [](const std::string& bytes) { return bytes.ends_with("?\n") ? bytes + "42\n" : bytes; },
      {.lines = false}};
  Port port{adapter.path(), {.echo = true, .timeout = never}};
  EXPECT_EQ(port.request("volts?\n"), "42");
  adapter.send("early\n");
  port.write(std::string(200'000, 'x') + '\n');
  adapter.send("late\n");
  for (const char* line : {"early", "late"}) EXPECT_EQ(port.read_line(), line);
}

TEST(SerialEcho, OneThatIsWrongOrMissingIsAnError) {
  SimulatedDevice adapter{[](const std::string& line) { return line == "clash" ? "cl#sh\n" : ""; }};
  Port port{adapter.path(), {.echo = true, .timeout = never}};
  EXPECT_THAT(error_of<serial::Collision>([&] { port.write("clash\n"); }),
              names(adapter.path(), "another device"));
  EXPECT_THAT(error_of<serial::Timeout>([&] { port.write("lost\n", 5ms); }),
              names(adapter.path(), "does the adapter echo?"));
}

TEST(SerialExchange, ABannerEndsTheSettlingAndIsNoReply) {
  SimulatedDevice device{acknowledge, {.boot = 100ms, .banner = "Sensor v2\r\nREADY\r\n"}};
  Port port{device.path(), {.settle = never}};
  port.begin_exchange();
  EXPECT_EQ(ask(port, "first"), "ok first");
}

TEST(SerialExchange, AStrayByteIsNoBanner) {
  SimulatedDevice device{acknowledge, {.boot = 300ms, .banner = "READY\n"}};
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
