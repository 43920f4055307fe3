#include <penstock/io/detail/serial_terminal.hpp>

// termios2, which takes any baud rate, clashes with <termios.h>, and so with Asio.
#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/serial.h>
#include <sys/file.h>
#include <sys/ioctl.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <utility>

namespace penstock::serial::terminal {
namespace {

std::string explain(int error) {
  switch (error) {
    case ENOENT:
      return "no such file (is the device plugged in?)";
    case EACCES:
    case EPERM:
      return "permission denied (is this user in the dialout group?)";
    case EBUSY:
    case EWOULDBLOCK:
      return "the port is busy (is a serial monitor or another program using it?)";
    case EISDIR:
    case ENOTTY:
      return "not a terminal (a serial port has a name like /dev/ttyACM0)";
    default:
      return std::generic_category().message(error);
  }
}

std::string refusal(const std::string& path, std::string_view cause) {
  return "cannot open " + path + ": " + std::string{cause};
}

/// The classic code of a rate that has one, since older programs can read back no other.
tcflag_t speed_code(int baud) {
  constexpr auto classic = std::to_array<std::pair<int, tcflag_t>>({
      {300, B300},
      {600, B600},
      {1200, B1200},
      {2400, B2400},
      {4800, B4800},
      {9600, B9600},
      {19200, B19200},
      {38400, B38400},
      {57600, B57600},
      {115200, B115200},
      {230400, B230400},
      {460800, B460800},
      {500000, B500000},
      {921600, B921600},
      {1000000, B1000000},
      {2000000, B2000000},
  });
  for (auto [rate, code] : classic) {
    if (rate == baud) return code;
  }
  return BOTHER;
}

void configure(const std::string& path, int descriptor, const Driver& driver, const Options& options) {
  const int baud = options.baud;
  const Modes modes = modes_for(options);
  termios2 settings{};
  // Qemu has only the classic struct, which is this one without the rates. A pseudo-terminal needs none.
  const bool is_classic = ::ioctl(descriptor, TCGETS2, &settings) != 0;
  if (is_classic &&
      (errno != ENOSYS || !driver.pseudo_terminal || ::ioctl(descriptor, TCGETS, &settings) != 0))
    refuse(path, explain(errno));
  settings.c_iflag = modes.input;
  settings.c_oflag = 0;
  settings.c_lflag = 0;
  settings.c_cflag = (settings.c_cflag & HUPCL) | modes.control | CREAD | CLOCAL | speed_code(baud);
  settings.c_ispeed = settings.c_ospeed = static_cast<speed_t>(baud);
  settings.c_cc[VSTART] = 0x11;
  settings.c_cc[VSTOP] = 0x13;
  settings.c_cc[VMIN] = 1;
  settings.c_cc[VTIME] = 0;
  if (::ioctl(descriptor, is_classic ? TCSETS : TCSETS2, &settings) != 0 ||
      ::ioctl(descriptor, is_classic ? TCGETS : TCGETS2, &settings) != 0) {
    refuse(path, explain(errno));
  }

  // A driver leaves out what it cannot do, and reports success.
  constexpr auto features = std::to_array<std::pair<tcflag_t, const char*>>(
      {{CSIZE, "data_bits"}, {PARENB | PARODD, "parity"}, {CSTOPB, "stop_bits"}, {CRTSCTS, "flow_control"}});
  for (const auto& [mask, name] : features) {
    if ((settings.c_cflag & mask) != (modes.control & mask)) {
      refuse(path, std::string{"its driver cannot do the "} + name + " that was asked for");
    }
  }

  // It picks another rate in the same way. A UART tolerates a few percent.
  const double ratio = static_cast<double>(settings.c_ospeed) / baud;
  if (ratio < 0.95 || ratio > 1.05) {
    refuse(path, "it cannot run at " + std::to_string(baud) + " baud (its driver chose " +
                     std::to_string(settings.c_ospeed) + ")");
  }
}

void refuse_ignored_flow_control(const std::string& path, const Driver& driver, FlowControl asked) {
  if ((asked == FlowControl::rts_cts && driver.ignores_rts_cts) ||
      (asked == FlowControl::xon_xoff && driver.ignores_xon_xoff)) {
    refuse(path, "its driver, " + driver.name + ", would ignore the flow_control that was asked for " +
                     "(leave it out, or use another adapter)");
  }
}

void configure_rs485(const std::string& path, int descriptor, const Rs485& wanted, bool echo) {
  constexpr unsigned mode_flags = SER_RS485_ENABLED | SER_RS485_RTS_ON_SEND | SER_RS485_RTS_AFTER_SEND;
  const unsigned mode =
      SER_RS485_ENABLED | (wanted.rts_on_send ? SER_RS485_RTS_ON_SEND : SER_RS485_RTS_AFTER_SEND);
  const auto before = static_cast<unsigned>(wanted.delay_before.count());
  const auto after = static_cast<unsigned>(wanted.delay_after.count());

  serial_rs485 settings{};
  ::ioctl(descriptor, TIOCGRS485, &settings);  // the board may have set a terminating resistor
  settings.flags = (settings.flags & SER_RS485_TERMINATE_BUS) | mode | (echo ? SER_RS485_RX_DURING_TX : 0);
  settings.delay_rts_before_send = before;
  settings.delay_rts_after_send = after;
  if (::ioctl(descriptor, TIOCSRS485, &settings) != 0) {
    refuse(path, errno != ENOTTY ? explain(errno)
                                 : "its driver has no RS-485 mode (a USB adapter turns the line round by "
                                   "itself, so leave rs485 out)");
  }
  // The call gives back what the driver has made of it.
  if ((settings.flags & mode_flags) != mode)
    refuse(path, "its driver cannot do the rts_on_send that was asked for");
  if (settings.delay_rts_before_send != before || settings.delay_rts_after_send != after) {
    refuse(path, "its driver cannot do the RS-485 delays that were asked for");
  }
}

}  // namespace

Modes modes_for(const Options& options) {
  constexpr std::array<tcflag_t, 4> sizes{CS5, CS6, CS7, CS8};
  Modes modes{.control = sizes.at(static_cast<std::size_t>(options.data_bits - 5))};
  modes.input = INPCK | PARMRK;  // which mark a break and a byte with wrong framing too
  if (options.parity != Parity::none)
    modes.control |= options.parity == Parity::odd ? PARENB | PARODD : PARENB;
  if (options.stop_bits == 2) modes.control |= CSTOPB;
  if (options.flow_control == FlowControl::rts_cts) modes.control |= CRTSCTS;
  if (options.flow_control == FlowControl::xon_xoff) modes.input |= IXON | IXOFF;
  return modes;
}

Duration byte_time(const Options& options) {
  const int bits = 1 + options.data_bits + (options.parity == Parity::none ? 0 : 1) + options.stop_bits;
  return std::chrono::ceil<Duration>(std::chrono::duration<double>{static_cast<double>(bits) / options.baud});
}

std::optional<std::string> set(int descriptor, Control control, bool raised) {
  const int bit = control == Control::dtr ? TIOCM_DTR : TIOCM_RTS;
  if (::ioctl(descriptor, raised ? TIOCMBIS : TIOCMBIC, &bit) == 0) return std::nullopt;
  const int error = errno;
  return std::string{control == Control::dtr ? "DTR" : "RTS"} + " cannot be set: " +
         (error == ENOTTY || error == EINVAL ? "the port has no control lines" : explain(error));
}

detail::Descriptor open(const std::string& path, const Options& options) {
  detail::Descriptor port{::open(path.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
  const int cause = errno;
  if (!port && (cause == ENOENT || cause == ENODEV || cause == ENXIO))
    throw Absent{refusal(path, explain(cause))};
  if (!port) refuse(path, explain(cause));
  if (::isatty(port.get()) == 0) refuse(path, explain(ENOTTY));

  const Driver driver = driver_of(port.get());
  refuse_ignored_flow_control(path, driver, options.flow_control);

  // The lock stops all who ask for it, root too, and ends with the process.
  if (::flock(port.get(), LOCK_EX | LOCK_NB) != 0) refuse(path, explain(errno));
  configure(path, port.get(), driver, options);
  if (options.rs485) configure_rs485(path, port.get(), *options.rs485, options.echo);
  for (const auto& [control, raised] : {std::pair{Control::dtr, options.dtr}, {Control::rts, options.rts}}) {
    if (const auto fault = raised ? set(port.get(), control, *raised) : std::nullopt) refuse(path, *fault);
  }
  if (::ioctl(port.get(), TCFLSH, TCIOFLUSH) != 0) refuse(path, explain(errno));
  // TIOCEXCL stops all who do not ask, but for root. It lasts as long as the terminal, and a
  // pseudo-terminal outlives a program that is killed.
  if (!driver.pseudo_terminal && ::ioctl(port.get(), TIOCEXCL) != 0) refuse(path, explain(errno));
  return port;
}

void refuse(const std::string& path, std::string_view cause) { throw OpenError{refusal(path, cause)}; }

void discard_output(int descriptor) noexcept { ::ioctl(descriptor, TCFLSH, TCOFLUSH); }

std::size_t unsent(int descriptor) {
  int count = 0;
  return ::ioctl(descriptor, TIOCOUTQ, &count) == 0 ? static_cast<std::size_t>(count) : 0;
}

bool transmitting(int descriptor) {
  unsigned status = 0;
  return ::ioctl(descriptor, TIOCSERGETLSR, &status) == 0 && (status & TIOCSER_TEMT) == 0;
}

int errors_counted(int descriptor) {
  serial_icounter_struct counts{};
  return ::ioctl(descriptor, TIOCGICOUNT, &counts) == 0 ? counts.parity + counts.frame : 0;
}

void release(int descriptor) noexcept {
  ::ioctl(descriptor, TIOCNXCL);
  ::flock(descriptor, LOCK_UN);  // a forked child may still share the descriptor
}

}  // namespace penstock::serial::terminal
