#pragma once

#include <penstock/core/clock.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

namespace penstock::serial {

class Port;

enum class Parity : unsigned char { none, even, odd };
enum class FlowControl : unsigned char { none, rts_cts, xon_xoff };

using Match = std::function<bool(std::string_view)>;

/// How the kernel turns an RS-485 transmitter on and off, by the RTS line.
struct Rs485 {
  bool rts_on_send = true;  ///< whether RTS is raised to send, or lowered
  /// From turning it on to the first bit, and from the last bit to turning it off. At most 100 ms each.
  std::chrono::milliseconds delay_before{};
  /// The second of those two times.
  std::chrono::milliseconds delay_after{};
};

struct Options {
  /// Any rate that the driver can do.
  int baud = 115200;
  /// In each character.
  int data_bits = 8;
  /// A read throws `ParityError` if it meets a byte which fails the check, a break, or wrong framing.
  Parity parity = Parity::none;
  /// After each character.
  int stop_bits = 1;
  /// By the RTS and CTS lines, by XON and XOFF, or none.
  FlowControl flow_control = FlowControl::none;
  /// Set after each open. If not given they stay as the driver has them, which is usually raised.
  std::optional<bool> dtr{};
  /// The level of RTS, set as `dtr` is.
  std::optional<bool> rts{};
  /// Has the kernel control the direction of an RS-485 line. If not given, that stays as the driver has it.
  std::optional<Rs485> rs485{};
  /// For an adapter that hears what it sends. Each write waits for its echo, checks it and drops it.
  bool echo = false;

  /// The deadline of each read and write that is not given its own.
  Duration timeout = std::chrono::seconds{1};
  /// The least silence, in both directions, before each write.
  Duration gap{};
  /// How long the device may take to start once the port is open. Zero: it is ready at once.
  Duration settle = std::chrono::seconds{2};
  /// How long input may go on after a failed task. Zero: do not wait for it to stop.
  Duration drain = std::chrono::seconds{10};
  /// The longest line or frame that a read accepts, in bytes, without its ending.
  std::size_t max_line = std::size_t{64} * 1024;
  /// Picks the lines that are never a reply. `read_line` and `request` pass them to `serial::lines`,
  /// and the wait after a failure takes them for silence.
  Match unasked{};

  // The rest is for `serial::open`. The hooks run on the guard's thread.

  /// Puts the line right after a failed task, in place of the wait for silence.
  std::function<void(Port&)> resync{};
  /// Runs after each open, once the device has settled and before any task.
  std::function<void(Port&)> on_open{};
  /// Runs when the guard ends, however it does, if it is connected.
  std::function<void(Port&)> on_close{};
  /// Whether to wait for a port that is absent, at the start or after an unplug. It is looked for at
  /// intervals of `min_backoff`. While it is there but cannot be used, the waits double.
  bool reopen = false;
  /// With `reopen`, the first wait between tries.
  Duration min_backoff = std::chrono::milliseconds{100};
  /// With `reopen`, no wait is longer.
  Duration max_backoff = std::chrono::seconds{5};
};

struct RequestOptions {
  /// Picks the reply. If not given, it is the first that comes.
  Match match{};
  /// For the write and the reply together.
  std::optional<Duration> timeout{};
  /// If given, a reply is a frame ended by this much silence, rather than a line.
  std::optional<Duration> silence{};
};

}  // namespace penstock::serial
