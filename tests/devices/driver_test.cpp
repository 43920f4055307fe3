// What a port does with drivers that a pseudo-terminal cannot stand for. This file defines ioctl and readlink
// in the C library's stead, and answers Penstock's calls as Linux's serial_core and cdc_acm answer them.
#include <penstock/io/serial.hpp>
#include <penstock/sink/queue.hpp>
#include <support/stream_test.hpp>

#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/serial.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>

#include "../io/devices.hpp"

namespace penstock::driver_test {
namespace {

using devices::names;
using guard_helpers::error_of;
using guard_helpers::never;
using serial::Port;
using testkit::SimulatedDevice;
using namespace std::string_literals;

int real_ioctl(int descriptor, unsigned long request, void* argument) {
  return static_cast<int>(::syscall(SYS_ioctl, descriptor, request, argument));
}

struct FakeDriver {
  std::string name = "serial8250";
  bool device_sends_marks = true;  // or else the real line discipline marks, and finds no error
  std::function<int()> unsent = [] { return 0; };
  std::function<bool()> transmitting = [] { return false; };
  serial_rs485 rs485{};
  bool has_delays = true;
  std::atomic<int> parity_errors{0};
  tcflag_t control = 0;
  speed_t rate = 0;
  int discards = 0;
  bool exclusive = false;

  /// False for a call that it leaves to the pseudo-terminal.
  bool answer(int descriptor, unsigned long request, void* argument) {
    if (request == TCSETS2) {
      termios2 settings = *static_cast<termios2*>(argument);
      control = settings.c_cflag;
      rate = settings.c_ospeed;
      if (device_sends_marks) settings.c_iflag &= ~PARMRK;
      real_ioctl(descriptor, TCSETS, &settings);  // the classic calls, which qemu has too
    } else if (request == TCGETS2) {
      real_ioctl(descriptor, TCGETS, argument);
      static_cast<termios2*>(argument)->c_cflag = control;
      static_cast<termios2*>(argument)->c_ospeed = rate;
    } else if (request == TIOCOUTQ) {
      *static_cast<int*>(argument) = unsent();
    } else if (request == TIOCSERGETLSR) {
      *static_cast<unsigned*>(argument) = transmitting() ? 0 : TIOCSER_TEMT;
    } else if (request == TIOCGICOUNT) {
      static_cast<serial_icounter_struct*>(argument)->parity = parity_errors;
    } else if (request == TIOCGRS485) {
      *static_cast<serial_rs485*>(argument) = rs485;
    } else if (request == TIOCSRS485) {
      auto& asked = *static_cast<serial_rs485*>(argument);
      if (!has_delays) asked.delay_rts_before_send = asked.delay_rts_after_send = 0;
      rs485 = asked;
    } else if (request == TIOCEXCL || request == TIOCNXCL) {
      exclusive = request == TIOCEXCL;
    } else {
      if (request == TCFLSH && static_cast<int>(reinterpret_cast<std::intptr_t>(argument)) == TCOFLUSH)
        ++discards;
      return false;
    }
    return true;
  }
};

FakeDriver* fake = nullptr;

class SerialDriver : public testing::Test {
 protected:
  SerialDriver() { fake = &driver; }
  ~SerialDriver() override { fake = nullptr; }

  std::string open_error(const serial::Options& options) {
    return error_of<serial::OpenError>([&] { const Port port{device.path(), options}; });
  }

  const serial::Options even{.parity = serial::Parity::even, .timeout = never, .settle = 0s};
  FakeDriver driver;
  SimulatedDevice device{devices::say_nothing};
};

TEST_F(SerialDriver, APortWithHardwareIsExclusiveWhileItIsOpen) {
  std::optional<Port> port{std::in_place, device.path()};
  EXPECT_TRUE(driver.exclusive);
  port.reset();
  EXPECT_FALSE(driver.exclusive);
}

TEST_F(SerialDriver, Rs485IsSetAsAskedAndKeepsTheBoardsTermination) {
  driver.rs485.flags = SER_RS485_TERMINATE_BUS | SER_RS485_RTS_ON_SEND;
  const serial::Options options{.rs485 = serial::Rs485{false, 2ms, 3ms}, .echo = true};
  {
    Port port{device.path(), options};
    EXPECT_EQ(driver.rs485.flags, unsigned{SER_RS485_ENABLED | SER_RS485_RTS_AFTER_SEND |
                                           SER_RS485_RX_DURING_TX | SER_RS485_TERMINATE_BUS});
    EXPECT_EQ(driver.rs485.delay_rts_before_send, 2U);
    EXPECT_EQ(driver.rs485.delay_rts_after_send, 3U);
    EXPECT_THAT(error_of<serial::PortError>([&] { port.set_rts(true); }),
                names(device.path(), "rs485 drives"));
  }
  driver.has_delays = false;
  EXPECT_THAT(open_error(options), names(device.path(), "cannot do the RS-485 delays"));
}

TEST_F(SerialDriver, WaitUntilSentWaitsForTheQueueAndThenTheTransmitter) {
  int queued = 3;
  int shifting = 3;
  Port port{device.path(), devices::patient};
  driver.unsent = [&] { return queued = std::max(queued - 1, 0); };
  driver.transmitting = [&] { return queued == 0 && --shifting > 0; };
  port.wait_until_sent();
  EXPECT_EQ(shifting, 0);
  driver.transmitting = [] { return true; };
  EXPECT_THAT(error_of<serial::Timeout>([&] { port.wait_until_sent(2ms); }),
              names(device.path(), "have not left"));
}

TEST_F(SerialDriver, ClosingAllowsTheTimeThatABufferOfCdcAcmNeedsAtThisRate) {
  driver.name = "cdc_acm";
  // A look takes half a millisecond or more, so the count stands still for longer than the timeout.
  driver.unsent = [looks = 0]() mutable { return ++looks < 20 ? 1280 : 0; };
  { const Port port{device.path(), {.baud = 300, .timeout = 1ms}}; }
  EXPECT_EQ(driver.discards, 0);
  driver.unsent = [] { return 1280; };
  { const Port port{device.path(), {.baud = 1'000'000, .timeout = 1ms}}; }
  EXPECT_EQ(driver.discards, 1);
}

TEST_F(SerialDriver, FlowControlThatWouldBeIgnoredIsRefused) {
  driver.name = "cdc_acm";
  for (const auto control : {serial::FlowControl::rts_cts, serial::FlowControl::xon_xoff}) {
    EXPECT_THAT(open_error({.flow_control = control}), names(device.path(), "cdc_acm, would ignore"));
  }
  driver.name = "ch341-uart";
  EXPECT_THAT(open_error({.flow_control = serial::FlowControl::xon_xoff}),
              names(device.path(), "would ignore"));
  driver.name = "ftdi_sio";
  EXPECT_NO_THROW((Port{device.path(), {.flow_control = serial::FlowControl::xon_xoff}}));
}

TEST_F(SerialDriver, WithParityEveryByteValuePassesTheRealLineDiscipline) {
  driver.device_sends_marks = false;
  std::string all = "\xff\xff\0\xff\0"s;
  for (int value = 0; value < 256; ++value) all += static_cast<char>(value);
  Port port{device.path(), even};
  device.send(all);
  EXPECT_EQ(port.read_exact(all.size()).view(), all);
}

TEST_F(SerialDriver, AByteWithWrongParityFailsTheReadThatMeetsItAndNoOther) {
  const std::string damaged = "\xff\0"s + '\n';
  Port port{device.path(), even};
  device.send("ab" + damaged + "cd\nnext\n" + damaged + "x" + damaged + ';' + damaged);
  EXPECT_EQ(port.read_exact(1).view(), "a");
  EXPECT_THAT(error_of<serial::ParityError>([&] { port.read_line(); }), names(device.path(), "wrong parity"));
  EXPECT_EQ(port.read_line(), "next");
  EXPECT_THROW(port.read_exact(2), serial::ParityError);
  EXPECT_THROW(port.read_until(";"), serial::ParityError);
  EXPECT_THROW(port.read_frame(1ms), serial::ParityError);
}

TEST_F(SerialDriver, WithoutParityABreakOrWrongFramingFailsTheReadToo) {
  Port port{device.path(), devices::patient};
  device.send("a\xff\0\0z\nc\xff\0?d\nwhole\n"s);
  EXPECT_THROW(port.read_line(), serial::ParityError);
  EXPECT_THROW(port.read_line(), serial::ParityError);
  EXPECT_EQ(port.read_line(), "whole");
}

TEST_F(SerialDriver, AMarkMayComeInPiecesAndMayBeTheEndOfTheLine) {
  Port port{device.path(), even};
  for (const std::string& piece : {"42\xff"s, "\0"s}) {
    device.send(piece);
    EXPECT_THROW(port.read_line(1ms), serial::Timeout);
  }
  device.send("\nx");
  EXPECT_EQ(port.read_exact(2).view(), "42");
  EXPECT_THROW(port.read_line(1ms), serial::ParityError);
}

TEST_F(SerialDriver, AnErrorThatCdcAcmOnlyCountsFailsTheReadToo) {
  driver.name = "cdc_acm";
  driver.parity_errors = 7;
  Port port{device.path(), even};
  device.send("good\n");
  EXPECT_EQ(port.read_line(), "good");
  ++driver.parity_errors;
  device.send("bad\n");
  EXPECT_THROW(port.read_line(), serial::ParityError);
}

TEST_F(SerialDriver, ADamagedLineThatNoTaskTakesIsLeftOutAndLogged) {
  CapturedLog log;
  Runtime rt{{.threads = 1}};
  const auto port = serial::open(rt, device.path(), even);
  const auto lines = (serial::lines(port) | sink::queue()).run(rt);
  device.send("t=2\xff\0"s + "1\nt=22\n");
  EXPECT_EQ(lines.pull().get(), "t=22");
  EXPECT_THAT(log.text(), names(device.path(), "wrong parity"));
  rt.shutdown(never);
}

}  // namespace
}  // namespace penstock::driver_test

extern "C" [[gnu::visibility("default")]] int ioctl(int descriptor, unsigned long request, ...) noexcept {
  using penstock::driver_test::fake;
  va_list rest;
  va_start(rest, request);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  if (fake != nullptr && fake->answer(descriptor, request, argument)) return 0;
  return penstock::driver_test::real_ioctl(descriptor, request, argument);
}

extern "C" [[gnu::visibility("default")]] ssize_t readlink(const char* path, char* target,
                                                           std::size_t size) noexcept {
  using penstock::driver_test::fake;
  if (fake == nullptr || !std::string_view{path}.starts_with("/sys/dev/char/")) {
    return ::readlinkat(AT_FDCWD, path, target, size);
  }
  return static_cast<ssize_t>(("../../bus/drivers/" + fake->name).copy(target, size));
}
