#include <penstock/io/detail/serial_terminal.hpp>
#include <penstock/io/serial_errors.hpp>

// termios2, which takes any baud rate, clashes with <termios.h>, and so with Asio.
#include <asm/termbits.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/ioctl.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <limits>
#include <system_error>
#include <thread>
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

void configure(const std::string& path, int descriptor, const Options& options) {
  const int baud = options.baud;
  const Modes modes = modes_for(options);
  termios2 settings{};
  if (::ioctl(descriptor, TCGETS2, &settings) != 0) refuse(path, explain(errno));
  settings.c_iflag = modes.input;
  settings.c_oflag = 0;
  settings.c_lflag = 0;
  settings.c_cflag = (settings.c_cflag & HUPCL) | modes.control | CREAD | CLOCAL | speed_code(baud);
  settings.c_ispeed = settings.c_ospeed = static_cast<speed_t>(baud);
  settings.c_cc[VSTART] = 0x11;
  settings.c_cc[VSTOP] = 0x13;
  settings.c_cc[VMIN] = 1;
  settings.c_cc[VTIME] = 0;
  if (::ioctl(descriptor, TCSETS2, &settings) != 0 || ::ioctl(descriptor, TCGETS2, &settings) != 0) {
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

int unsent(int descriptor) {
  int count = 0;
  return ::ioctl(descriptor, TIOCOUTQ, &count) == 0 ? count : 0;
}

}  // namespace

Modes modes_for(const Options& options) {
  constexpr std::array<tcflag_t, 4> sizes{CS5, CS6, CS7, CS8};
  Modes modes{.control = sizes.at(static_cast<std::size_t>(options.data_bits - 5))};
  if (options.parity != Parity::none) {
    modes.control |= options.parity == Parity::odd ? PARENB | PARODD : PARENB;
    modes.input |= INPCK;
  }
  if (options.stop_bits == 2) modes.control |= CSTOPB;
  if (options.flow_control == FlowControl::rts_cts) modes.control |= CRTSCTS;
  if (options.flow_control == FlowControl::xon_xoff) modes.input |= IXON | IXOFF;
  return modes;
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
  if (!port) refuse(path, explain(errno));
  if (::isatty(port.get()) == 0) refuse(path, explain(ENOTTY));

  // The lock stops all who ask for it, root too. TIOCEXCL stops all who do not ask, but for root.
  if (::flock(port.get(), LOCK_EX | LOCK_NB) != 0) refuse(path, explain(errno));
  configure(path, port.get(), options);
  for (const auto& [control, raised] : {std::pair{Control::dtr, options.dtr}, {Control::rts, options.rts}}) {
    if (const auto fault = raised ? set(port.get(), control, *raised) : std::nullopt) refuse(path, *fault);
  }
  if (::ioctl(port.get(), TCFLSH, TCIOFLUSH) != 0 || ::ioctl(port.get(), TIOCEXCL) != 0) {
    refuse(path, explain(errno));
  }
  return port;
}

void refuse(const std::string& path, std::string_view cause) {
  throw OpenError{"cannot open " + path + ": " + std::string{cause}};
}

void discard_output(int descriptor) noexcept { ::ioctl(descriptor, TCFLSH, TCOFLUSH); }

bool await_empty(const std::function<int()>& queued, Duration patience) {
  TimePoint give_up{};
  for (int least = std::numeric_limits<int>::max(); const int count = queued();) {
    const TimePoint now = std::chrono::steady_clock::now();
    if (count < least) {
      least = count;
      give_up = later(now, patience);
    } else if (now >= give_up) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  return true;
}

void release(int descriptor, Duration patience) noexcept {
  if (!await_empty([descriptor] { return unsent(descriptor); }, patience)) discard_output(descriptor);
  ::ioctl(descriptor, TIOCNXCL);
  ::flock(descriptor, LOCK_UN);  // a forked child may still share the descriptor
}

}  // namespace penstock::serial::terminal
