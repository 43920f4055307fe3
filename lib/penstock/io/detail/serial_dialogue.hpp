#pragma once

#include <penstock/guard/detail/bulletin.hpp>
#include <penstock/io/detail/serial_wire.hpp>

#include <atomic>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace penstock::detail {

/// What is behind a `serial::Port`: it cuts input into replies, and keeps apart what is none.
class SerialDialogue {
 public:
  using Limit = std::optional<Duration>;

  /// Refuses options that make no sense. It does not open the port.
  SerialDialogue(const std::string& path, serial::Options options);

  /// Opens the port, and forgets all that was heard before.
  void open();
  /// Has the lines that no task takes posted to `lines`.
  void pass_lines_to(Bulletin<std::string>& lines) { lines_ = &lines; }

  std::string request(std::string_view bytes, const serial::RequestOptions& options);
  void write(std::string_view bytes, Limit timeout);
  void wait_until_sent(Limit timeout);
  std::string read_line(Limit timeout);
  std::string read_between(std::size_t least, std::size_t most, Limit timeout);
  std::string read_until(std::string_view delimiter, Limit timeout);
  std::string read_frame(Duration silence, Limit timeout);

  /// Waits until the device has started. Returns false if it was woken first.
  bool settle(SerialWire::Wakes wakes);
  void begin_exchange(serial::Port& port);
  /// What follows is another exchange, even without `begin_exchange` and its waits.
  void end_exchange() { used_ = false; }
  void abandon_exchange();
  /// For any thread: from now on, a drain gives a device that keeps sending only one timeout.
  void hurry() { hurried_ = true; }
  /// Between exchanges: waits for input, a wake or an unplug.
  void listen();
  /// Leaves no more input than the start of a line. Returns whether any may have been a reply.
  bool pass_on_lines();

  [[nodiscard]] SerialWire& wire() { return wire_; }
  [[nodiscard]] const serial::Options& options() const { return options_; }

 private:
  /// One call of the user's.
  struct Call {
    const char* action;
    Duration timeout;
    TimePoint deadline;
    std::size_t passed_over = 0;  // lines or frames
  };

  Call begin_call(const char* action, Limit timeout);
  bool fill(TimePoint deadline, SerialWire::Wakes wakes = SerialWire::Wakes::no);
  void need_more(const Call& call);
  std::string take(std::size_t count, std::size_t ending = 0);
  std::string take_intact(std::size_t count, std::size_t ending = 0);
  void drop(std::size_t count);
  void drop_stale() { drop(stale_); }

  void send(const Call& call, std::string_view bytes, bool afresh);
  void send_and_hear(const Call& call, std::string_view bytes);
  void transmit(const Call& call, std::string_view bytes);
  void await_gap(const Call& call, bool afresh);
  std::string next_reply(Call& call, const serial::RequestOptions& options);
  std::size_t find(const Call& call, std::string_view delimiter);
  std::string next_line(Call& call, const serial::Match& match);
  std::string next_frame(const Call& call, Duration silence);

  bool is_unasked(std::string_view line) const { return options_.unasked && options_.unasked(line); }
  void pass_on(const std::string& line, bool damaged);
  void sweep();
  void drain();
  void outwait_doubt();

  void suspect();
  [[noreturn]] void refuse_long(const char* what);
  [[noreturn]] void refuse_damaged();
  [[noreturn]] void time_out(const Call& call, const std::string& cause);

  serial::Options options_;
  SerialWire wire_;
  Bulletin<std::string>* lines_ = nullptr;
  SerialInput input_;
  std::size_t stale_ = 0;  // bytes at the start of `input_`: a line that began before the request
  TimePoint opened_{};
  TimePoint last_heard_{};
  std::atomic<bool> hurried_ = false;
  bool greeted_ = false;
  bool settled_ = false;
  bool damage_logged_ = false;              // since the last line that was whole
  bool used_ = false;                       // in this exchange
  bool answered_ = false;                   // its last call was a request that got its reply
  bool matched_ = false;                    // and that reply was picked by `match`
  std::optional<TimePoint> doubt_ends_;     // after a task threw on a reply that nothing had picked
  std::optional<TimePoint> suspect_since_;  // while a stale reply may come: the last sign of life
};

}  // namespace penstock::detail
