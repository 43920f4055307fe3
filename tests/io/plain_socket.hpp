#pragma once

#include <penstock/io/descriptor.hpp>

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <linux/filter.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace penstock {

/// A blocking socket on 127.0.0.1 that owes nothing to the library.
class PlainSocket {
 public:
  PlainSocket() = default;

  [[nodiscard]] int get() const { return socket_.get(); }

  /// Returns the port that the system chose.
  [[nodiscard]] int bind() const {
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    EXPECT_EQ(::bind(get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    EXPECT_EQ(::getsockname(get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
    return ntohs(address.sin_port);
  }

  void connect(int port) const {
    sockaddr_in address = loopback(port);
    EXPECT_EQ(::connect(get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  }

  void send(std::string_view bytes) const {
    EXPECT_EQ(::send(get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
  }

  /// Fewer than `count` bytes only at the end.
  [[nodiscard]] std::string receive(std::size_t count) const {
    std::string bytes(count, '\0');
    bytes.resize(std::max<ssize_t>(0, ::recv(get(), bytes.data(), count, MSG_WAITALL)));
    return bytes;
  }

  /// What has arrived, without waiting.
  [[nodiscard]] std::string receive_available(std::size_t most) const {
    std::string bytes(most, '\0');
    bytes.resize(std::max<ssize_t>(0, ::recv(get(), bytes.data(), most, MSG_DONTWAIT)));
    return bytes;
  }

  [[nodiscard]] PlainSocket accept() const {
    return PlainSocket{::accept4(get(), nullptr, nullptr, SOCK_CLOEXEC)};
  }

  /// Has it drop every packet that comes, as a machine does that has lost its power.
  /// Returns false where the system lets only root do that.
  [[nodiscard]] bool vanish() const {
    sock_filter drop_all{BPF_RET | BPF_K, 0, 0, 0};
    const sock_fprog program{1, &drop_all};
    return ::setsockopt(get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0;
  }

  void reset_on_close() const {
    const linger none{1, 0};
    EXPECT_EQ(::setsockopt(get(), SOL_SOCKET, SO_LINGER, &none, sizeof none), 0);
  }

 private:
  explicit PlainSocket(int accepted) : socket_(accepted) {}

  static sockaddr_in loopback(int port) {
    return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  }

  detail::Descriptor socket_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

}  // namespace penstock
