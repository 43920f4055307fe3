#pragma once

#include <penstock/core/bytes.hpp>
#include <penstock/core/count.hpp>
#include <penstock/io/serial_errors.hpp>
#include <penstock/io/serial_options.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace penstock::detail {
class SerialDialogue;
class SerialLifeCycle;
}  // namespace penstock::detail

namespace penstock::serial {

/// An open serial port, raw and exclusive. One thread uses it at a time; `serial::open` sees to that.
///
/// Reads and writes throw Timeout at their deadline, Disconnected once the device is gone, and
/// Aborted after `interrupt`. After a Timeout, the part that came is kept for the next read.
/// A read whose line or frame has a damaged byte drops it, and throws ParityError.
/// It holds at most `max_line` bytes of input, or what `read_exact` asked for, and one read of 4 KB.
class Port {
 public:
  /// Throws OpenError.
  explicit Port(const std::string& path, const Options& options = {});
  Port(Port&&) noexcept;
  Port& operator=(Port&&) noexcept;
  /// Waits while written bytes are leaving. It drops them if the driver's queue has stopped shrinking.
  ~Port();

  /// Writes `bytes`, and returns the first line that comes after that and matches, without its ending.
  /// All other lines go to `serial::lines`.
  std::string request(std::string_view bytes, const RequestOptions& options = {});

  /// Hands all of `bytes` to the driver. After a Timeout, a part of them may have been sent.
  /// If an exchange begins with a write, what came before cannot be its reply, and goes to `serial::lines`.
  void write(std::string_view bytes, std::optional<Duration> timeout = {});

  /// Waits until all that was written has left the wire, as `tcdrain` does, but with a deadline.
  /// If none is given, it is the time that the bytes need at this baud rate, and one timeout more.
  void wait_until_sent(std::optional<Duration> timeout = {});

  /// The next line, without its LF or CRLF.
  std::string read_line(std::optional<Duration> timeout = {});
  /// What has arrived: at least one byte and at most `limit`.
  Bytes read_some(std::size_t limit = 4096, std::optional<Duration> timeout = {});
  /// The next `count` bytes.
  Bytes read_exact(Count count, std::optional<Duration> timeout = {});
  /// What comes before the next `delimiter`, which is dropped.
  Bytes read_until(std::string_view delimiter, std::optional<Duration> timeout = {});
  /// At least one byte, and all that follow until the line has been quiet for `silence`.
  Bytes read_frame(Duration silence, std::optional<Duration> timeout = {});

  /// Raises or lowers a control line. Throws PortError if the port has none.
  void set_dtr(bool raised);
  void set_rts(bool raised);

  [[nodiscard]] const std::string& path() const noexcept;

  /// Starts an exchange with the device, as a guard does before each task. The first call waits for
  /// the device to settle. After a read or write that failed, or `abandon_exchange`, it calls `resync`, or
  /// else passes over input until the line has been quiet for one timeout, or throws Timeout after `drain`.
  void begin_exchange();

  /// Says that the whole reply has come, so the next task need not wait even if this one throws.
  /// A `request` says so by itself.
  void end_exchange() noexcept;

  /// Says that the exchange was cut short, so a reply may still be on its way, unless it has ended.
  void abandon_exchange() noexcept;

  /// Ends the wait in progress, and every later one, with Aborted. Any thread may call it.
  void interrupt() noexcept;

 private:
  friend class detail::SerialLifeCycle;
  explicit Port(std::unique_ptr<detail::SerialDialogue> dialogue);

  std::unique_ptr<detail::SerialDialogue> dialogue_;
};

}  // namespace penstock::serial
