#pragma once

#include <penstock/io/detail/address.hpp>
#include <penstock/io/detail/socket_calls.hpp>

#include <optional>
#include <stdexcept>
#include <string>

#include "../devices/child.hpp"
#include "../support/scratch.hpp"

namespace penstock {

/// A mosquitto on a port of loopback. The port stays reserved while the broker is down, and its sessions
/// outlast a `stop`.
class Mosquitto {
 public:
  /// `settings` are more lines for its configuration.
  explicit Mosquitto(const std::string& settings = "allow_anonymous true\n") {
    detail::set_socket_option(reservation_.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    if (!address_.bind(reservation_.get())) throw std::system_error{errno, std::generic_category(), "bind"};
    const std::string usual =
        "user root\n"  // or root would turn into a user who cannot read the files
        "log_type error\nlog_type information\nset_tcp_nodelay true\nmax_queued_messages 0\npersistence "
        "true\n";
    folder_.write("mosquitto.conf", "listener " + std::to_string(port()) + " 127.0.0.1\n" + usual +
                                        "persistence_location " + folder_ / "" + '\n' + settings);
    start();
  }

  [[nodiscard]] int port() const { return address_.endpoint().port; }
  [[nodiscard]] const Child& process() const { return *process_; }

  void start() {
    process_.emplace(std::vector<std::string>{MOSQUITTO, "-c", folder_ / "mosquitto.conf"});
    const std::string said = process_->read_through(" running\n");
    if (!said.ends_with(" running\n")) throw std::runtime_error{"mosquitto did not start: " + said};
  }
  void stop() {
    process_->signal(SIGTERM);
    process_->finish();
  }

 private:
  Scratch folder_;
  detail::SocketAddress address_ = detail::SocketAddress::to_listen_on({"127.0.0.1", 0});
  detail::Descriptor reservation_ = address_.open_socket();
  std::optional<Child> process_;
};

}  // namespace penstock
