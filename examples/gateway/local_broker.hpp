#pragma once

#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

/// A mosquitto on a free port of loopback. It is killed when this is destroyed, or its parent is.
class LocalBroker {
 public:
  explicit LocalBroker(const std::filesystem::path& folder) {
    if (::access(program, X_OK) != 0) throw std::runtime_error{"the simulation needs the package mosquitto"};
    reserve_port();
    const std::string settings = folder / "mosquitto.conf";
    std::ofstream{settings} << "listener " << port() << " 127.0.0.1\nallow_anonymous true\nlog_dest none\n"
                            << "user root\n";  // a change of user would end the tie to its parent
    if ((pid_ = ::fork()) < 0) throw std::runtime_error{"cannot start mosquitto"};
    if (pid_ == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      ::setpgid(0, 0);  // so that it outlasts Ctrl-C, and takes the gateway's last messages
      ::execl(program, program, "-c", settings.c_str(), nullptr);
      ::_exit(1);
    }
    for (int tries = 0; tries < 500 && !is_listening(); ++tries) ::usleep(10'000);
  }
  LocalBroker(const LocalBroker&) = delete;
  LocalBroker& operator=(const LocalBroker&) = delete;
  ~LocalBroker() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
    ::close(reservation_);
  }

  [[nodiscard]] int port() const { return ntohs(address_.sin_port); }

 private:
  static constexpr const char* program = "/usr/sbin/mosquitto";

  /// Binds a socket that does not listen, which keeps the port from all but a server that asks for it.
  void reserve_port() {
    const int on = 1;
    ::setsockopt(reservation_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    socklen_t size = sizeof address_;
    if (::bind(reservation_, address(), size) != 0 || ::getsockname(reservation_, address(), &size) != 0) {
      throw std::runtime_error{"cannot find a free port"};
    }
  }

  bool is_listening() {
    const int caller = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool answered = ::connect(caller, address(), sizeof address_) == 0;
    ::close(caller);
    return answered;
  }

  sockaddr* address() { return reinterpret_cast<sockaddr*>(&address_); }

  sockaddr_in address_{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  int reservation_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  pid_t pid_ = 0;
};
