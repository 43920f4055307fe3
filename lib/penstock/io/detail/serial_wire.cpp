#include <penstock/io/detail/serial_wire.hpp>

#include <penstock/core/support/recycler.hpp>
#include <penstock/io/serial_errors.hpp>

#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/serial_port.hpp>

#include <poll.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <limits>
#include <optional>
#include <thread>
#include <utility>

namespace penstock::detail {

namespace terminal = serial::terminal;

namespace {

constexpr std::chrono::microseconds look_at_output{500};
constexpr std::size_t bytes_in_an_adapter = 1024;  // which the driver no longer counts

}  // namespace

struct SerialWire::Io {
  boost::asio::io_context context{1};
  boost::asio::serial_port port{context};
  std::atomic<bool> interrupted = false;
  std::atomic<bool> woken = false;
  std::array<char, 4096> chunk{};
};

SerialWire::SerialWire(std::string path) : path_{std::move(path)}, io_{std::make_unique<Io>()} {}
SerialWire::~SerialWire() { close({}); }

void SerialWire::open(const serial::Options& options) {
  auto descriptor = terminal::open(path_, options);
  io_->port.assign(descriptor.get());
  descriptor.release();
  close_patience_ = std::min<Duration>(options.timeout, std::chrono::seconds{1});
  driver_ = terminal::driver_of(io_->port.native_handle());
  byte_time_ = terminal::byte_time(options);
  sent_by_ = {};
  kernel_drives_rts_ = options.rs485.has_value();
  if (driver_.only_counts_errors) errors_counted_ = terminal::errors_counted(io_->port.native_handle());
}

void SerialWire::close(const std::string& cause) {
  lost_by_ = cause;
  if (!is_open()) return;
  if (!await_empty_queue()) {
    discard_output();
  } else if (!driver_.pseudo_terminal) {
    std::this_thread::sleep_until(adapter_empty_by());
  }
  terminal::release(io_->port.native_handle());
  boost::system::error_code ignored;
  io_->port.close(ignored);
}

// Returns false once the count has stood still for longer than the driver's way of counting explains.
bool SerialWire::await_empty_queue() {
  TimePoint give_up{};
  std::size_t least = std::numeric_limits<std::size_t>::max();
  while (const std::size_t count = terminal::unsent(io_->port.native_handle())) {
    const TimePoint now = std::chrono::steady_clock::now();
    if (count < least) {
      least = count;
      give_up = now + close_patience_ + time_to_send(std::min(count, driver_.queue_step));
    } else if (now >= give_up) {
      return false;
    }
    std::this_thread::sleep_for(look_at_output);
  }
  return true;
}

// For when the driver's queue has just become empty. A device that is USB inside is faster than its baud
// rate.
TimePoint SerialWire::adapter_empty_by() const {
  return std::min(sent_by_, std::chrono::steady_clock::now() + time_to_send(bytes_in_an_adapter));
}

bool SerialWire::is_open() const { return io_->port.is_open(); }

std::exception_ptr SerialWire::loss() const {
  return std::make_exception_ptr(serial::Disconnected{path_ + " is disconnected: " + lost_by_});
}

void SerialWire::lose(const std::string& cause) {
  note_sent();
  close(cause + " (was the device unplugged?)");
  std::rethrow_exception(loss());
}

void SerialWire::throw_if_unusable() const {
  if (io_->interrupted) throw Aborted{path_ + " was closed while a task was using it"};
  if (!is_open()) std::rethrow_exception(loss());
}

void SerialWire::run_until(auto done, TimePoint deadline, Wakes wakes) {
  while (!done() && std::chrono::steady_clock::now() < deadline) {
    io_->context.restart();  // before the checks, so that a stop which they miss still holds
    if (io_->interrupted || (wakes == Wakes::yes && io_->woken)) return;
    io_->context.run_until(deadline);
  }
}

std::size_t SerialWire::transfer(auto start, TimePoint deadline, Wakes wakes) {
  std::optional<std::size_t> moved;
  boost::system::error_code error;
  const auto done = [&](boost::system::error_code outcome, std::size_t count) {
    error = outcome;
    moved = count;
  };
  start(boost::asio::bind_allocator(Recycling<char>{}, done));  // Asio itself reuses memory only inside `run`
  run_until([&] { return moved.has_value(); }, deadline, wakes);
  if (!moved) io_->port.cancel();
  while (!moved) {
    io_->context.restart();
    io_->context.run();
  }

  if (error == boost::asio::error::operation_aborted) {
    throw_if_unusable();
  } else if (error) {
    lose(error.message());
  }
  return *moved;
}

bool SerialWire::receive(SerialInput& input, TimePoint deadline, Wakes wakes) {
  const std::string_view bytes = read(deadline, wakes);
  if (bytes.empty()) return false;
  const std::size_t earlier = input.size();
  input.add_marked(bytes);
  if (driver_.only_counts_errors) {
    const int errors = terminal::errors_counted(io_->port.native_handle());
    if (std::exchange(errors_counted_, errors) != errors) input.damage_from(earlier);
  }
  return true;
}

std::size_t SerialWire::send(std::string_view bytes, TimePoint deadline) {
  const std::size_t count = write(bytes, deadline);
  sent_by_ = later(std::max<TimePoint>(sent_by_, std::chrono::steady_clock::now()), time_to_send(count));
  return count;
}

void SerialWire::note_sent() { sent_by_ = std::min<TimePoint>(sent_by_, std::chrono::steady_clock::now()); }

bool SerialWire::await_sent(TimePoint deadline) {
  const auto wait_while = [&](auto busy) {
    for (check(); busy(); check()) {
      const TimePoint now = std::chrono::steady_clock::now();
      if (now >= deadline) return false;
      rest(std::min(deadline, now + look_at_output), Wakes::no);
    }
    return true;
  };
  const auto queued = [&] { return terminal::unsent(io_->port.native_handle()) > 0; };
  const auto on_the_wire = [&] {
    return std::chrono::steady_clock::now() < sent_by_ || terminal::transmitting(io_->port.native_handle());
  };
  if (!wait_while(queued)) return false;
  sent_by_ = adapter_empty_by();
  return wait_while(on_the_wire);
}

// Where there is no need to wait, one system call does. Asio meets again any error that it gives.

std::string_view SerialWire::read(TimePoint deadline, Wakes wakes) {
  throw_if_unusable();
  auto& chunk = io_->chunk;
  if (deadline == TimePoint::min()) {
    const auto count = ::read(io_->port.native_handle(), chunk.data(), chunk.size());
    if (count > 0) return {chunk.data(), static_cast<std::size_t>(count)};
    if (count < 0 && errno == EAGAIN) return {};
  }
  const auto start = [&](auto done) { io_->port.async_read_some(boost::asio::buffer(chunk), done); };
  return {chunk.data(), transfer(start, deadline, wakes)};
}

std::size_t SerialWire::write(std::string_view bytes, TimePoint deadline) {
  throw_if_unusable();
  const auto count = ::write(io_->port.native_handle(), bytes.data(), bytes.size());
  if (count > 0) return static_cast<std::size_t>(count);
  const auto start = [&](auto done) { io_->port.async_write_some(boost::asio::buffer(bytes), done); };
  return transfer(start, deadline, Wakes::no);
}

void SerialWire::rest(TimePoint deadline, Wakes wakes) {
  const auto work = boost::asio::make_work_guard(io_->context);
  run_until([] { return false; }, deadline, wakes);
}

void SerialWire::check() {
  throw_if_unusable();
  pollfd watched{io_->port.native_handle(), 0, 0};
  if (::poll(&watched, 1, 0) > 0) lose("it hung up");
}

void SerialWire::discard_output() {
  terminal::discard_output(io_->port.native_handle());
  note_sent();
}

void SerialWire::set(terminal::Control control, bool raised) {
  check();
  if (control == terminal::Control::rts && kernel_drives_rts_) {
    throw serial::PortError{path_ + ": RTS cannot be set, as rs485 drives it"};
  }
  if (const auto fault = terminal::set(io_->port.native_handle(), control, raised)) {
    throw serial::PortError{path_ + ": " + *fault};
  }
}

void SerialWire::interrupt() {
  io_->interrupted = true;
  io_->context.stop();
}

void SerialWire::wake() {
  io_->woken = true;
  io_->context.stop();
}

void SerialWire::resume() { io_->interrupted = false; }
bool SerialWire::take_wake() { return io_->woken.exchange(false); }

}  // namespace penstock::detail
