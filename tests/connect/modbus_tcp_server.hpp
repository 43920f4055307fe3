#pragma once

#include <penstock/io/descriptor.hpp>

#include <modbus.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <thread>

namespace penstock {

/// A libmodbus server on loopback, for one client at a time. It has 2,000 of everything. Each register holds
/// its address, plus 5,000 for an input register; every third discrete input is set.
class ModbusTcpServer {
 public:
  /// `before_reply` is told the number of the request, from 1.
  explicit ModbusTcpServer(std::uint16_t port = 0, std::function<void(int)> before_reply = {})
      : server_(modbus_new_tcp("127.0.0.1", port)),
        listener_(modbus_tcp_listen(server_, 8)),
        before_reply_(std::move(before_reply)) {
    if (!listener_) throw std::runtime_error{"the Modbus server cannot listen"};
    for (int i = 0; i < size; ++i) {
      tables_->tab_registers[i] = static_cast<std::uint16_t>(i);
      tables_->tab_input_registers[i] = static_cast<std::uint16_t>(5000 + i);
      tables_->tab_input_bits[i] = i % 3 == 0 ? 1 : 0;
    }
    thread_ = std::thread{[this] { serve(); }};
  }
  ModbusTcpServer(const ModbusTcpServer&) = delete;
  ~ModbusTcpServer() {
    stopping_ = true;
    ::shutdown(listener_.get(), SHUT_RDWR);
    hang_up();
    thread_.join();
    modbus_mapping_free(tables_);
    modbus_free(server_);
  }

  [[nodiscard]] std::uint16_t port() const {
    sockaddr_in address{};
    socklen_t length = sizeof address;
    ::getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &length);
    return ntohs(address.sin_port);
  }

  void hang_up() {
    const std::lock_guard lock{mutex_};
    ::shutdown(client_.get(), SHUT_RDWR);
  }

 private:
  static constexpr int size = 2000;

  void serve() {
    std::array<std::uint8_t, MODBUS_TCP_MAX_ADU_LENGTH> request{};
    for (int requests = 0; accept();) {
      for (int length = 0; (length = modbus_receive(server_, request.data())) > 0;) {
        if (before_reply_) before_reply_(++requests);
        modbus_reply(server_, request.data(), length, tables_);
      }
    }
  }

  bool accept() {
    detail::Descriptor client{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    const std::lock_guard lock{mutex_};
    client_ = std::move(client);
    modbus_set_socket(server_, client_.get());
    return client_ && !stopping_;
  }

  modbus_t* server_;
  modbus_mapping_t* tables_ = modbus_mapping_new(size, size, size, size);
  detail::Descriptor listener_;
  std::function<void(int)> before_reply_;
  std::atomic<bool> stopping_{false};
  std::mutex mutex_;
  detail::Descriptor client_;
  std::thread thread_;
};

}  // namespace penstock
