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
#include <optional>
#include <utility>

namespace penstock::detail {

namespace terminal = serial::terminal;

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
}

void SerialWire::close(const std::string& cause) {
  if (!is_open()) return;
  lost_by_ = cause;
  terminal::release(io_->port.native_handle(), close_patience_);
  boost::system::error_code ignored;
  io_->port.close(ignored);
}

bool SerialWire::is_open() const { return io_->port.is_open(); }

std::exception_ptr SerialWire::loss() const {
  return std::make_exception_ptr(serial::Disconnected{path_ + " is disconnected: " + lost_by_});
}

void SerialWire::lose(const std::string& cause) {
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

// Where there is no need to wait, one system call does. Asio meets again any error that it gives.

std::string_view SerialWire::receive(TimePoint deadline, Wakes wakes) {
  throw_if_unusable();
  auto& chunk = io_->chunk;
  if (deadline == TimePoint::min()) {
    const auto count = ::read(io_->port.native_handle(), chunk.data(), chunk.size());
    if (count > 0) return {chunk.data(), static_cast<std::size_t>(count)};
    if (count < 0 && errno == EAGAIN) return {};
  }
  const auto read = [&](auto done) { io_->port.async_read_some(boost::asio::buffer(chunk), done); };
  return {chunk.data(), transfer(read, deadline, wakes)};
}

std::size_t SerialWire::send(std::string_view bytes, TimePoint deadline) {
  throw_if_unusable();
  const auto count = ::write(io_->port.native_handle(), bytes.data(), bytes.size());
  if (count > 0) return static_cast<std::size_t>(count);
  const auto write = [&](auto done) { io_->port.async_write_some(boost::asio::buffer(bytes), done); };
  return transfer(write, deadline, Wakes::no);
}

void SerialWire::rest(TimePoint deadline) {
  const auto work = boost::asio::make_work_guard(io_->context);
  run_until([] { return false; }, deadline, Wakes::yes);
}

void SerialWire::check() {
  throw_if_unusable();
  pollfd watched{io_->port.native_handle(), 0, 0};
  if (::poll(&watched, 1, 0) > 0) lose("it hung up");
}

void SerialWire::discard_output() { terminal::discard_output(io_->port.native_handle()); }

void SerialWire::set(terminal::Control control, bool raised) {
  check();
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
