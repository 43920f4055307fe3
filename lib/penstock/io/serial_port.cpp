#include <penstock/io/serial_port.hpp>
#include <penstock/io/serial_terminal.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/serial_port.hpp>
#include <sstream>
#include <utility>

namespace penstock::serial {
namespace {

using namespace std::chrono_literals;

constexpr Duration banner_quiet = 250ms;
constexpr Duration longest_close = 1s;

TimePoint now() { return std::chrono::steady_clock::now(); }

std::string in_ms(Duration duration) {
  std::ostringstream text;
  text << std::chrono::duration<double, std::milli>{duration}.count() << " ms";
  return text.str();
}

const Options& checked(const std::string& path, const Options& options) {
  if (options.baud <= 0) terminal::refuse(path, "baud must be above 0");
  if (options.timeout <= 0s) terminal::refuse(path, "timeout must be above 0");
  if (options.settle < 0s) terminal::refuse(path, "settle must not be negative");
  if (options.drain < 0s) terminal::refuse(path, "drain must not be negative");
  if (options.max_line == 0) terminal::refuse(path, "max_line must be above 0");
  return options;
}

/// Moves bytes over an open terminal, on the calling thread, until a deadline.
class Wire {
 public:
  Wire(std::string path, const Options& options)
      : path_{std::move(path)}, close_limit_{std::min(options.timeout, longest_close)} {
    auto descriptor = terminal::open(path_, options.baud);
    port_.assign(descriptor.get());
    descriptor.release();
  }
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  ~Wire() { terminal::release(port_.native_handle(), close_limit_); }

  /// Empty if nothing came by `deadline`. Valid until the next call.
  std::string_view receive(TimePoint deadline) {
    auto read = [&](auto done) { port_.async_read_some(boost::asio::buffer(chunk_), done); };
    return {chunk_.data(), transfer(read, deadline)};
  }

  /// How many of `bytes` were taken: none if there was no room by `deadline`.
  std::size_t send(std::string_view bytes, TimePoint deadline) {
    return transfer([&](auto done) { port_.async_write_some(boost::asio::buffer(bytes), done); }, deadline);
  }

  void discard_output() { terminal::discard_output(port_.native_handle()); }

  void interrupt() {
    interrupted_ = true;
    io_.stop();
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::size_t transfer(auto start, TimePoint deadline) {
    io_.restart();  // before the check, so that a stop which the check misses still holds
    throw_if_interrupted();

    std::optional<std::size_t> moved;
    boost::system::error_code error;
    start([&](boost::system::error_code outcome, std::size_t count) {
      error = outcome;
      moved = count;
    });
    io_.run_until(deadline);
    if (!moved) port_.cancel();
    while (!moved) {
      io_.restart();
      io_.run();
    }

    if (error == boost::asio::error::operation_aborted) {
      throw_if_interrupted();
    } else if (error) {
      throw Disconnected{path_ + " is disconnected: " + error.message() + " (was the device unplugged?)"};
    }
    return *moved;
  }

  void throw_if_interrupted() const {
    if (interrupted_) throw Aborted{path_ + " was closed while a task was using it"};
  }

  std::string path_;
  Duration close_limit_;
  boost::asio::io_context io_{1};
  boost::asio::serial_port port_{io_};
  std::atomic<bool> interrupted_ = false;
  std::array<char, 4096> chunk_{};
};

}  // namespace

class Port::Impl {
 public:
  Impl(const std::string& path, const Options& options)
      : options_{checked(path, options)}, wire_{path, options}, settled_{options.settle == 0s} {}

  void write(std::string_view bytes, std::optional<Duration> timeout) {
    const auto deadline = begin_call(timeout);
    for (auto rest = bytes; !rest.empty();) {
      rest.remove_prefix(wire_.send(rest, deadline));
      if (!rest.empty() && now() >= deadline) {
        wire_.discard_output();  // or the device would get it in the middle of a later exchange
        time_out("writing to", timeout,
                 std::to_string(rest.size()) + " of " + std::to_string(bytes.size()) +
                     " bytes found no room (is the device reading?)");
      }
    }
  }

  std::string read_line(std::optional<Duration> timeout) {
    const auto deadline = begin_call(timeout);
    auto end = input_.find('\n');
    while (end == std::string::npos) {
      if (without_cr(input_).size() > options_.max_line) {
        input_.clear();
        refuse_long_line();
      }
      const auto searched = input_.size();
      if (!fill(deadline)) time_out("reading a line from", timeout, what_came());
      end = input_.find('\n', searched);
    }
    std::string line{without_cr(std::string_view{input_}.substr(0, end))};
    input_.erase(0, end + 1);
    if (line.size() > options_.max_line) refuse_long_line();
    return line;
  }

  Bytes read_some(std::size_t limit, std::optional<Duration> timeout) {
    if (limit == 0) throw PortError{"cannot read from " + path() + ": the limit must be above 0"};
    const auto deadline = begin_call(timeout);
    if (input_.empty() && !fill(deadline)) time_out("reading from", timeout, what_came());
    Bytes bytes{input_.substr(0, limit)};
    input_.erase(0, limit);
    return bytes;
  }

  void begin_exchange() {
    if (!settled_) settle();
    if (suspect_since_ && options_.drain > 0s) drain(*suspect_since_);
    suspect_since_.reset();
    used_ = false;
  }

  void abandon_exchange() {
    if (used_) suspect_since_ = now();
  }

  void interrupt() { wire_.interrupt(); }
  [[nodiscard]] const std::string& path() const { return wire_.path(); }

 private:
  static std::string_view without_cr(std::string_view line) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    return line;
  }

  TimePoint begin_call(std::optional<Duration> timeout) {
    used_ = true;
    const auto start = now();
    if (suspect_since_) suspect_since_ = start;
    return later(start, timeout.value_or(options_.timeout));
  }

  bool fill(TimePoint deadline) {
    const auto bytes = wire_.receive(deadline);
    input_ += bytes;
    if (suspect_since_) suspect_since_ = now();
    return !bytes.empty();
  }

  [[noreturn]] void refuse_long_line() {
    abandon_exchange();
    throw LineTooLong{"a line from " + path() + " is longer than " + std::to_string(options_.max_line) +
                      " bytes (is the baud rate right? if so, raise max_line)"};
  }

  [[nodiscard]] std::string what_came() const {
    return input_.empty() ? "nothing came" : std::to_string(input_.size()) + " bytes came with no line feed";
  }

  [[noreturn]] void time_out(const char* action, std::optional<Duration> timeout, const std::string& cause) {
    abandon_exchange();
    throw Timeout{"timed out " + std::string{action} + " " + path() + " after " +
                  in_ms(timeout.value_or(options_.timeout)) + ": " + cause};
  }

  // Only a whole line counts as a banner: a board that resets may send a stray byte long before it listens.
  void settle() {
    const auto started = later(opened_, options_.settle);
    const auto give_up = later(std::max(started, now()), std::min(options_.settle, 2 * banner_quiet));
    bool greeted = false;
    for (auto until = started;;) {
      const auto bytes = wire_.receive(until);
      if (bytes.empty() || now() >= give_up) break;
      greeted = greeted || bytes.find('\n') != std::string_view::npos;
      const auto quiet = now() + banner_quiet;
      until = std::min(greeted ? quiet : std::max(quiet, started), give_up);
    }
    settled_ = true;
  }

  void drain(TimePoint& last_heard) {
    input_.clear();
    const auto give_up = later(now(), options_.drain);
    while (!wire_.receive(later(last_heard, options_.timeout)).empty()) {
      last_heard = now();
      if (last_heard >= give_up) {
        throw Timeout{path() + " is still sending " + in_ms(options_.drain) +
                      " after a failed task (if the device talks unasked, set drain to 0)"};
      }
    }
  }

  Options options_;
  Wire wire_;
  TimePoint opened_ = now();
  std::string input_;
  bool settled_;
  bool used_ = false;                       // in this exchange
  std::optional<TimePoint> suspect_since_;  // while a stale reply may come: the last sign of life
};

Port::Port(const std::string& path, const Options& options) : impl_{std::make_unique<Impl>(path, options)} {}
Port::Port(Port&&) noexcept = default;
Port& Port::operator=(Port&&) noexcept = default;
Port::~Port() = default;

void Port::write(std::string_view bytes, std::optional<Duration> timeout) { impl_->write(bytes, timeout); }
std::string Port::read_line(std::optional<Duration> timeout) { return impl_->read_line(timeout); }
Bytes Port::read_some(std::size_t limit, std::optional<Duration> timeout) {
  return impl_->read_some(limit, timeout);
}
const std::string& Port::path() const noexcept { return impl_->path(); }
void Port::begin_exchange() { impl_->begin_exchange(); }
void Port::abandon_exchange() noexcept { impl_->abandon_exchange(); }
void Port::interrupt() noexcept { impl_->interrupt(); }

}  // namespace penstock::serial
