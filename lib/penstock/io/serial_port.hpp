#pragma once

#include <penstock/core/bytes.hpp>
#include <penstock/core/clock.hpp>
#include <penstock/io/serial_errors.hpp>

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace penstock::serial {

struct Options {
  /// Any rate that the driver can do.
  int baud = 115200;
  /// The deadline of each read and write that is not given its own.
  Duration timeout = std::chrono::seconds{1};
  /// How long the device may take to start once the port is open. Zero: it is ready at once.
  Duration settle = std::chrono::seconds{2};
  /// How long input may go on after a failed task. Zero: keep it, for a device that talks unasked.
  Duration drain = std::chrono::seconds{10};
  /// The longest line that `read_line` accepts, in bytes, without its ending.
  std::size_t max_line = std::size_t{64} * 1024;
};

/// An open serial port: raw, exclusive, 8N1. One thread uses it at a time; `serial::open` sees to that.
///
/// Reads and writes throw Timeout at their deadline, Disconnected once the device is gone, and
/// Aborted after `interrupt`. It holds at most `max_line` bytes of input and one read of 4 KB.
class Port {
 public:
  /// Throws OpenError.
  explicit Port(const std::string& path, const Options& options = {});
  Port(Port&&) noexcept;
  Port& operator=(Port&&) noexcept;
  /// Gives written bytes one timeout to leave, but no more than a second.
  ~Port();

  /// Hands all of `bytes` to the driver. After a Timeout, a part of them may have been sent.
  void write(std::string_view bytes, std::optional<Duration> timeout = {});

  /// The next line, without its LF or CRLF. After a Timeout, the part that came is kept for the next read.
  std::string read_line(std::optional<Duration> timeout = {});

  /// What has arrived: at least one byte and at most `limit`.
  Bytes read_some(std::size_t limit = 4096, std::optional<Duration> timeout = {});

  [[nodiscard]] const std::string& path() const noexcept;

  /// Starts an exchange with the device, as a guard does before each task. The first call waits for
  /// the device to settle and drops its banner. After a Timeout, a LineTooLong or `abandon_exchange`,
  /// it drops input until the line has been quiet for one timeout, or throws Timeout after `drain`.
  void begin_exchange();

  /// Says that the exchange was cut short, so a reply may still be on its way.
  void abandon_exchange() noexcept;

  /// Ends the wait in progress, and every later one, with Aborted. Any thread may call it.
  void interrupt() noexcept;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace penstock::serial
