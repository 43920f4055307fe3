#pragma once

#include <penstock/io/detail/serial_input.hpp>
#include <penstock/io/detail/serial_terminal.hpp>
#include <penstock/io/serial_options.hpp>

#include <cstddef>
#include <exception>
#include <memory>
#include <string>
#include <string_view>

namespace penstock::detail {

/// Moves bytes over a terminal, on the calling thread, until a deadline. A terminal that fails is
/// closed at once, so that the device gets its old name when it is plugged in again.
class SerialWire {
 public:
  /// Whether `wake` ends a wait.
  enum class Wakes : bool { no, yes };

  explicit SerialWire(std::string path);
  SerialWire(const SerialWire&) = delete;
  SerialWire& operator=(const SerialWire&) = delete;
  ~SerialWire();

  /// Throws OpenError.
  void open(const serial::Options& options);
  /// From now until the next `open`, every transfer throws Disconnected with `cause`.
  /// It waits while written bytes are leaving. The kernel would wait 30 s for a device that has stopped
  /// reading.
  void close(const std::string& cause);
  [[nodiscard]] bool is_open() const;
  /// The Disconnected of a wire that is not open.
  [[nodiscard]] std::exception_ptr loss() const;

  /// Adds to `input`. Returns false if nothing came by `deadline`.
  bool receive(SerialInput& input, TimePoint deadline, Wakes wakes = Wakes::no);
  /// How many of `bytes` were taken: none if there was no room by `deadline`.
  std::size_t send(std::string_view bytes, TimePoint deadline);
  /// The soonest that all bytes can have left, at this baud rate.
  [[nodiscard]] TimePoint sent_by() const { return sent_by_; }
  /// Says that they have left, as an answer to them has come.
  void note_sent();
  /// Waits until they have left. Returns false if some have not by `deadline`.
  bool await_sent(TimePoint deadline);
  [[nodiscard]] Duration time_to_send(std::size_t bytes) const {
    return byte_time_ * static_cast<Duration::rep>(bytes);
  }
  /// Waits for `deadline` or `wake`, and reads nothing.
  void rest(TimePoint deadline, Wakes wakes = Wakes::yes);
  /// Throws Disconnected if the device has gone, and reads nothing.
  void check();
  void discard_output();
  void set(serial::terminal::Control control, bool raised);

  // These two are for any thread.

  /// Has every transfer throw Aborted, until `resume`.
  void interrupt();
  /// Ends the wait in progress that allows it, or else the next.
  void wake();

  void resume();
  /// Whether there has been a `wake` since this was last asked.
  bool take_wake();
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  struct Io;

  std::string_view read(TimePoint deadline, Wakes wakes);
  std::size_t write(std::string_view bytes, TimePoint deadline);
  bool await_empty_queue();
  [[nodiscard]] TimePoint adapter_empty_by() const;
  std::size_t transfer(auto start, TimePoint deadline, Wakes wakes);
  void run_until(auto done, TimePoint deadline, Wakes wakes);
  void throw_if_unusable() const;
  [[noreturn]] void lose(const std::string& cause);

  std::string path_;
  std::string lost_by_;
  serial::terminal::Driver driver_;
  Duration close_patience_{};
  Duration byte_time_{};
  TimePoint sent_by_{};
  bool kernel_drives_rts_ = false;
  int errors_counted_ = 0;
  std::unique_ptr<Io> io_;
};

}  // namespace penstock::detail
