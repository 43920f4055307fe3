#pragma once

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
  void close(const std::string& cause);
  [[nodiscard]] bool is_open() const;
  /// The Disconnected of a wire that is not open.
  [[nodiscard]] std::exception_ptr loss() const;

  /// Empty if nothing came by `deadline`. Valid until the next call.
  std::string_view receive(TimePoint deadline, Wakes wakes = Wakes::no);
  /// How many of `bytes` were taken: none if there was no room by `deadline`.
  std::size_t send(std::string_view bytes, TimePoint deadline);
  /// Waits for `deadline` or `wake`, and reads nothing.
  void rest(TimePoint deadline);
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

  std::size_t transfer(auto start, TimePoint deadline, Wakes wakes);
  void run_until(auto done, TimePoint deadline, Wakes wakes);
  void throw_if_unusable() const;
  [[noreturn]] void lose(const std::string& cause);

  std::string path_;
  std::string lost_by_;
  Duration close_patience_{};
  std::unique_ptr<Io> io_;
};

}  // namespace penstock::detail
