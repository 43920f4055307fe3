#include <penstock/io/detail/serial_dialogue.hpp>

#include <penstock/core/log.hpp>
#include <penstock/io/serial_errors.hpp>

#include <algorithm>
#include <sstream>
#include <utility>

namespace penstock::detail {
namespace {

using namespace std::chrono_literals;
using Wakes = SerialWire::Wakes;

constexpr Duration banner_quiet = 250ms;
constexpr Duration longest_pause_in_a_line = 50ms;  // a USB adapter holds bytes back for up to 16 ms
constexpr Duration longest_sweep = 250ms;
constexpr Duration look_for_listeners = 100ms;
constexpr std::size_t ahead_of_echo = 2048;
constexpr TimePoint at_once = TimePoint::min();

TimePoint now() { return std::chrono::steady_clock::now(); }

std::string in_ms(Duration duration) {
  std::ostringstream text;
  text << std::chrono::duration<double, std::milli>{duration}.count() << " ms";
  return text.str();
}

std::string without_cr(std::string line) {
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

std::string parity_fault(const std::string& path) {
  return "a byte from " + path + " has wrong parity or framing (is the line noisy, or baud or parity wrong?)";
}

}  // namespace

SerialDialogue::SerialDialogue(const std::string& path, serial::Options options)
    : options_{serial::terminal::checked(path, std::move(options))}, wire_{path} {}

void SerialDialogue::open() {
  wire_.open(options_);
  input_.clear();
  stale_ = 0;
  opened_ = now();
  last_heard_ = at_once;
  greeted_ = used_ = false;
  settled_ = options_.settle == 0s;
  suspect_since_.reset();
}

// Calls

std::string SerialDialogue::request(std::string_view bytes, const serial::RequestOptions& options) {
  Call call = begin_call("writing to", options.timeout);
  send(call, bytes, true);
  call.action = "waiting for a reply from";
  std::string reply = next_reply(call, options);
  wire_.note_sent();
  answered_ = true;
  matched_ = options.match != nullptr;
  return reply;
}

std::string SerialDialogue::next_reply(Call& call, const serial::RequestOptions& options) {
  if (!options.silence) return next_line(call, options.match);
  for (;; ++call.passed_over) {
    std::string frame = next_frame(call, *options.silence);
    if (!options.match || options.match(frame)) return frame;
  }
}

void SerialDialogue::write(std::string_view bytes, Limit timeout) {
  const bool afresh = !used_;
  send(begin_call("writing to", timeout), bytes, afresh);
}

void SerialDialogue::wait_until_sent(Limit timeout) {
  const Duration needed = std::max<Duration>(wire_.sent_by() - now(), 0s);
  const Duration usual = later(TimePoint{needed}, options_.timeout).time_since_epoch();
  const Call call = begin_call("sending to", timeout.value_or(usual));
  if (!wire_.await_sent(call.deadline))
    time_out(call, "some bytes have not left (is flow control holding them?)");
}

std::string SerialDialogue::read_line(Limit timeout) {
  Call call = begin_call("reading a line from", timeout);
  return next_line(call, {});
}

std::string SerialDialogue::read_between(std::size_t least, std::size_t most, Limit timeout) {
  const Call call = begin_call("reading from", timeout);
  drop_stale();
  while (input_.size() < least) need_more(call);
  return take_intact(std::min(most, input_.size()));
}

std::string SerialDialogue::read_until(std::string_view delimiter, Limit timeout) {
  const Call call = begin_call("reading from", timeout);
  drop_stale();
  std::string frame = take_intact(find(call, delimiter), delimiter.size());
  if (frame.size() > options_.max_line) refuse_long("frame");
  return frame;
}

std::string SerialDialogue::read_frame(Duration silence, Limit timeout) {
  return next_frame(begin_call("reading a frame from", timeout), silence);
}

// Their parts

SerialDialogue::Call SerialDialogue::begin_call(const char* action, Limit timeout) {
  used_ = true;
  answered_ = false;
  const auto start = now();
  if (suspect_since_) suspect_since_ = start;
  const Duration limit = timeout.value_or(options_.timeout);
  return {action, limit, later(start, limit)};
}

bool SerialDialogue::fill(TimePoint deadline, Wakes wakes) {
  if (!wire_.receive(input_, deadline, wakes)) return false;
  last_heard_ = now();
  return true;
}

// A device that never pauses must not keep a call going, so only one read follows the deadline.
void SerialDialogue::need_more(const Call& call) {
  const bool overdue = last_heard_ > call.deadline;
  if (overdue || !fill(call.deadline)) {
    if (input_.damaged_from(stale_)) {  // the damaged byte may have been the end
      drop(input_.size());
      refuse_damaged();
    }
    std::string cause =
        input_.empty() ? "nothing came" : std::to_string(input_.size()) + " bytes came, but not the end";
    if (call.passed_over > 0) cause += ", after " + std::to_string(call.passed_over) + " that did not match";
    time_out(call, cause);
  }
  if (suspect_since_) suspect_since_ = last_heard_;
}

std::string SerialDialogue::take(std::size_t count, std::size_t ending) {
  std::string taken = input_.bytes().substr(0, count);
  drop(count + ending);
  return taken;
}

std::string SerialDialogue::take_intact(std::size_t count, std::size_t ending) {
  const bool damaged = input_.damaged_within(count + ending);
  std::string taken = take(count, ending);
  if (damaged) refuse_damaged();
  return taken;
}

void SerialDialogue::drop(std::size_t count) {
  input_.erase(0, count);
  stale_ = 0;
}

void SerialDialogue::send(const Call& call, std::string_view bytes, bool afresh) {
  if (options_.gap > 0s) {
    await_gap(call, afresh);
  } else if (afresh) {
    sweep();
  }
  options_.echo ? send_and_hear(call, bytes) : transmit(call, bytes);
}

void SerialDialogue::transmit(const Call& call, std::string_view bytes) {
  for (auto rest = bytes; !rest.empty();) {
    rest.remove_prefix(wire_.send(rest, call.deadline));
    if (!rest.empty() && now() >= call.deadline) {
      wire_.discard_output();  // or the device would get it in the middle of a later exchange
      time_out(call, std::to_string(rest.size()) + " of " + std::to_string(bytes.size()) +
                         " bytes found no room (is the device reading?)");
    }
  }
}

// It sends only so far ahead of the echo that the terminal has room for all of that.
void SerialDialogue::send_and_hear(const Call& call, std::string_view bytes) {
  while (input_.size() <= options_.max_line && fill(at_once)) continue;
  const std::size_t earlier = input_.size();
  for (std::size_t sent = 0, heard = 0; heard < bytes.size();) {
    const std::string_view part = bytes.substr(sent, ahead_of_echo - (sent - heard));
    transmit(call, part);
    sent += part.size();
    if (!fill(call.deadline)) {
      wire_.discard_output();
      time_out(call, "only " + std::to_string(heard) + " of " + std::to_string(bytes.size()) +
                         " bytes came back (does the adapter echo?)");
    }
    const std::size_t count = std::min(input_.size() - earlier, sent - heard);
    const bool same = input_.bytes().compare(earlier, count, bytes.substr(heard, count)) == 0;
    input_.erase(earlier, count);
    heard += count;
    if (same) continue;
    wire_.discard_output();
    suspect();
    throw serial::Collision{"the echo from " + wire_.path() + " is not what was written " +
                            "(is another device sending, or does the adapter not echo?)"};
  }
  wire_.note_sent();
}

void SerialDialogue::await_gap(const Call& call, bool afresh) {
  for (;;) {
    if (afresh) sweep();
    const TimePoint quiet = later(std::max({last_heard_, opened_, wire_.sent_by()}), options_.gap);
    const bool heard = fill(std::min(quiet, call.deadline));
    if (!heard && now() >= quiet) return;
    if (now() >= call.deadline || input_.size() > options_.max_line) {
      time_out(call, "the line was never quiet for the gap of " + in_ms(options_.gap));
    }
  }
}

std::size_t SerialDialogue::find(const Call& call, std::string_view delimiter) {
  for (std::size_t from = 0;; need_more(call)) {
    if (const auto at = input_.bytes().find(delimiter, from); at != std::string::npos) return at;
    from = input_.size() - std::min(input_.size(), delimiter.size());  // it may have begun, or be after a CR
    if (from > options_.max_line) {
      drop(input_.size());
      refuse_long(delimiter == "\n" ? "line" : "frame");
    }
  }
}

std::string SerialDialogue::next_line(Call& call, const serial::Match& match) {
  for (;; ++call.passed_over) {
    const bool stale = stale_ > 0;
    const std::size_t end = find(call, "\n");
    const bool damaged = input_.damaged_within(end);
    std::string line = without_cr(stale ? take(end, 1) : take_intact(end, 1));
    if (line.size() > options_.max_line) refuse_long("line");
    if (!stale && !is_unasked(line) && (!match || match(line))) return line;
    pass_on(line, damaged);
  }
}

std::string SerialDialogue::next_frame(const Call& call, Duration silence) {
  if (silence <= 0s)
    throw serial::PortError{"cannot read from " + wire_.path() + ": the silence must be above 0"};
  drop_stale();
  if (input_.empty()) need_more(call);
  while (input_.size() <= options_.max_line && fill(later(last_heard_, silence))) {
    if (last_heard_ > call.deadline) time_out(call, "the line was never quiet for " + in_ms(silence));
  }
  std::string frame = take_intact(input_.size());
  if (frame.size() > options_.max_line) refuse_long("frame");
  return frame;
}

// What is no reply

void SerialDialogue::pass_on(const std::string& line, bool damaged) {
  if (lines_ == nullptr) return;
  if (!damaged) {
    damage_logged_ = false;
    lines_->post(line);
  } else if (lines_->has_listeners() && !std::exchange(damage_logged_, true)) {
    log_message("serial::lines leaves out a line, as " + parity_fault(wire_.path()));
  }
}

bool SerialDialogue::pass_on_lines() {
  bool may_be_reply = false;
  for (;;) {
    const std::size_t end = input_.bytes().find('\n');
    if (end == std::string::npos && input_.size() <= options_.max_line) return may_be_reply;
    const bool damaged = input_.damaged_within(end);
    const std::string line = end == std::string::npos ? take(input_.size()) : without_cr(take(end, 1));
    may_be_reply = may_be_reply || damaged || !is_unasked(line);
    pass_on(line, damaged);
  }
}

// Clears the way for a reply. Bytes with no line feed are noise or a prompt if nothing follows them.
// If the device keeps talking, the line that it is in the middle of is marked instead.
void SerialDialogue::sweep() {
  if (!fill(at_once) && input_.empty()) return;
  const TimePoint give_up = now() + longest_sweep;
  const auto read_what_waits = [&] {
    do pass_on_lines();
    while (now() < give_up && fill(at_once));
  };
  read_what_waits();
  const Duration pause = longest_pause_in_a_line + wire_.time_to_send(2);
  while (!input_.empty() && input_.bytes().find('\n') == std::string::npos) {
    if (!fill(last_heard_ + pause)) drop(input_.size());
    if (input_.size() > options_.max_line || now() >= give_up) break;
  }
  read_what_waits();
  stale_ = input_.size();
}

// Only a whole line counts as a banner: a board that resets may send a stray byte long before it listens.
bool SerialDialogue::settle(Wakes wakes) {
  if (settled_) return true;
  const auto started = later(opened_, options_.settle);
  const auto give_up = later(started, std::min(options_.settle, 2 * banner_quiet));
  for (;;) {
    const auto quiet = last_heard_ + banner_quiet;
    const auto until = std::min(greeted_ ? quiet : std::max(quiet, started), give_up);
    const bool heard = fill(until, wakes);
    greeted_ = greeted_ || input_.bytes().find('\n') != std::string::npos;
    pass_on_lines();
    if (now() >= (heard ? give_up : until)) return settled_ = true;
    if (!heard) return false;
  }
}

void SerialDialogue::drain() {
  const TimePoint began = now();
  // The start of a line is no sign of life only if it may turn out to be an unasked one.
  for (TimePoint& last_sign = *suspect_since_;;) {
    const bool line_came = pass_on_lines();
    if (line_came || (!input_.empty() && !options_.unasked)) last_sign = std::max(last_sign, last_heard_);
    const Duration limit = hurried_ ? std::min(options_.drain, options_.timeout) : options_.drain;
    if (last_sign >= later(began, limit)) {
      throw serial::Timeout{wire_.path() + " is still sending " + in_ms(limit) +
                            " after a failed task (if the device talks unasked, set unasked or resync)"};
    }
    const TimePoint quiet = later(last_sign, options_.timeout);
    if (last_heard_ > quiet || !fill(quiet)) break;
  }
  if (!options_.unasked) drop(input_.size());
}

// The line that the task threw on may have been an event, with the reply just behind it.
void SerialDialogue::outwait_doubt() {
  while (now() < *doubt_ends_ && fill(*doubt_ends_)) pass_on_lines();
}

void SerialDialogue::begin_exchange(serial::Port& port) {
  settle(Wakes::no);
  if (suspect_since_ && options_.resync) {
    used_ = false;
    options_.resync(port);
  } else if (suspect_since_ && options_.drain > 0s) {
    drain();
  } else if (doubt_ends_ && options_.drain > 0s) {
    outwait_doubt();
  }
  doubt_ends_.reset();
  suspect_since_.reset();
  used_ = false;
}

void SerialDialogue::abandon_exchange() {
  if (!used_) return;
  if (!answered_) return suspect();
  if (!matched_) doubt_ends_ = last_heard_ + std::min(options_.timeout, longest_pause_in_a_line);
}

void SerialDialogue::suspect() { suspect_since_ = now(); }

// With no listener, input is kept for a task that begins with a read, until there is no more room.
void SerialDialogue::listen() {
  const auto heard = [&] { return lines_ != nullptr && lines_->has_listeners(); };
  if (heard()) pass_on_lines();
  const bool keeps = !heard() && !input_.empty();
  const TimePoint deadline = keeps ? now() + look_for_listeners : TimePoint::max();
  if (input_.size() > options_.max_line) {
    wire_.rest(deadline);
    wire_.check();
  } else if (fill(deadline, Wakes::yes)) {
    if (suspect_since_ && !options_.unasked) suspect_since_ = last_heard_;
    if (heard() && pass_on_lines() && suspect_since_) suspect_since_ = last_heard_;
  }
}

// Failures

void SerialDialogue::refuse_long(const char* what) {
  suspect();
  throw serial::LineTooLong{std::string{"a "} + what + " from " + wire_.path() + " is longer than " +
                            std::to_string(options_.max_line) +
                            " bytes (is the baud rate right? if so, raise max_line)"};
}

void SerialDialogue::refuse_damaged() {
  suspect();
  throw serial::ParityError{parity_fault(wire_.path())};
}

void SerialDialogue::time_out(const Call& call, const std::string& cause) {
  suspect();
  throw serial::Timeout{"timed out " + std::string{call.action} + " " + wire_.path() + " after " +
                        in_ms(call.timeout) + ": " + cause};
}

}  // namespace penstock::detail
