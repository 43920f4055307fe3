#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

namespace penstock::remote {

/// A blocking socket on loopback.
class PlainSocket {
 public:
  static PlainSocket listening(int backlog = 8) {
    PlainSocket socket;
    const sockaddr_in any_port = loopback(0);
    check(::bind(socket.fd_, reinterpret_cast<const sockaddr*>(&any_port), sizeof any_port));
    check(::listen(socket.fd_, backlog));
    return socket;
  }
  static PlainSocket to(int port) {
    PlainSocket socket;
    const sockaddr_in peer = loopback(port);
    check(::connect(socket.fd_, reinterpret_cast<const sockaddr*>(&peer), sizeof peer));
    return socket;
  }
  static bool has_ipv6_loopback() {
    const PlainSocket socket{::socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    const sockaddr_in6 any_port{AF_INET6, 0, 0, in6addr_loopback, 0};
    return ::bind(socket.fd_, reinterpret_cast<const sockaddr*>(&any_port), sizeof any_port) == 0;
  }
  PlainSocket(PlainSocket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  ~PlainSocket() {
    if (fd_ >= 0) ::close(fd_);
  }

  [[nodiscard]] PlainSocket accept() const {
    return PlainSocket{::accept4(fd_, nullptr, nullptr, SOCK_CLOEXEC)};
  }
  [[nodiscard]] std::string address() const {
    sockaddr_in own{};
    socklen_t size = sizeof own;
    check(::getsockname(fd_, reinterpret_cast<sockaddr*>(&own), &size));
    return "127.0.0.1:" + std::to_string(ntohs(own.sin_port));
  }

  void send(std::string_view bytes) const { ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }
  /// Empty at the end.
  [[nodiscard]] std::string receive(std::size_t most, int flags = 0) const {
    std::string bytes(most, '\0');
    bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(::recv(fd_, bytes.data(), most, flags), 0)));
    return bytes;
  }
  [[nodiscard]] bool readable() const {
    pollfd interest{fd_, POLLIN, 0};
    return ::poll(&interest, 1, 0) == 1;
  }
  void wait_until_closed() const {
    while (!receive(4096).empty()) continue;
  }
  void send_at_once() const {
    const int on = 1;
    ::setsockopt(fd_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
  void shut_down() const { ::shutdown(fd_, SHUT_RDWR); }

 private:
  explicit PlainSocket(int fd = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) : fd_(fd) {}
  static sockaddr_in loopback(int port) {
    return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  }
  static void check(int result) {
    if (result != 0) throw std::runtime_error{"a call on a socket failed"};
  }

  int fd_;
};

/// A port on 127.0.0.1 where a call is neither answered nor refused, as its backlog is full.
class DeadPort {
 public:
  [[nodiscard]] std::string address() const { return listener_.address(); }
  [[nodiscard]] int port() const { return std::stoi(address().substr(address().find(':') + 1)); }

 private:
  PlainSocket listener_ = PlainSocket::listening(0);
  PlainSocket waiting_ = PlainSocket::to(port());
};

/// Carries one connection to a port, as a bad network would.
class Proxy {
 public:
  struct Faults {
    std::size_t cut_after = std::string::npos;  ///< bytes from the server
    std::size_t piece = 1 << 16;                ///< bytes at a time
    std::chrono::microseconds delay{0};         ///< for each piece
  };

  Proxy(int port, const Faults& faults) : faults_(faults), server_(PlainSocket::to(port)) {}
  /// For a later connection to the address of `first`, which must have its own by now.
  Proxy(const Proxy& first, int port, const Faults& faults)
      : faults_(faults), listener_(first.listener_), server_(PlainSocket::to(port)) {}
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy() {
    listener_->shut_down();
    server_.shut_down();
    stall(false);
    thread_.join();
  }

  [[nodiscard]] std::string address() const { return listener_->address(); }
  [[nodiscard]] const PlainSocket& listener() const { return *listener_; }
  /// How many bytes have passed, either way.
  [[nodiscard]] std::size_t carried() const { return carried_; }
  /// While it is stalled nothing passes, not even the news that a side has closed.
  void stall(bool stalled = true) {
    stalled_ = stalled;
    stalled_.notify_all();
  }

 private:
  void carry(const PlainSocket& from, const PlainSocket& to, std::size_t left) {
    to.send_at_once();
    while (left > 0) {
      const std::string bytes = from.receive(std::min(left, faults_.piece));
      stalled_.wait(true);
      if (bytes.empty()) break;
      std::this_thread::sleep_for(faults_.delay);
      to.send(bytes);
      left -= bytes.size();
      carried_ += bytes.size();
    }
    from.shut_down();
    to.shut_down();
  }

  void run() {
    const PlainSocket client = listener_->accept();
    const std::jthread up{[&] { carry(client, server_, std::string::npos); }};
    carry(server_, client, faults_.cut_after);
  }

  Faults faults_;
  std::shared_ptr<PlainSocket> listener_ = std::make_shared<PlainSocket>(PlainSocket::listening());
  PlainSocket server_;
  std::atomic<bool> stalled_ = false;
  std::atomic<std::size_t> carried_ = 0;
  std::thread thread_{[this] { run(); }};
};

}  // namespace penstock::remote
