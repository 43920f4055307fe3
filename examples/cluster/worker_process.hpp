#pragma once

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <string>

/// This program again, as a worker on loopback. It is killed when this is destroyed, or its parent is.
class WorkerProcess {
 public:
  WorkerProcess() {
    std::array<int, 2> output{};
    if (::pipe2(output.data(), O_CLOEXEC) != 0 || (pid_ = ::fork()) < 0) {
      throw std::runtime_error{"cannot start a worker"};
    }
    if (pid_ == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      ::dup2(output[1], STDOUT_FILENO);
      ::execl("/proc/self/exe", "cluster", "--listen", "0", nullptr);
      ::_exit(1);
    }
    ::close(output[1]);
    for (char c = 0; ::read(output[0], &c, 1) == 1 && c != '\n';) address_ += c;
    ::close(output[0]);
  }
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }

  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  pid_t pid_ = 0;
  std::string address_;
};
