#pragma once

// What the workloads between two processes share.

#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <optional>
#include <penstock/remote/options.hpp>

#include "workload.hpp"

namespace bench {

inline constexpr std::size_t block_size = 64 << 10;

struct Server {
  pid_t pid;
  int port;
};

/// Runs `serve` in a child that dies with this process, which must have no threads yet. `serve` says
/// on which port it listens, and never returns.
inline Server fork_server(const std::function<void(const std::function<void(int)>& listening)>& serve) {
  std::array<int, 2> pipe{};
  if (::pipe(pipe.data()) != 0) std::abort();
  Server server{::fork(), 0};
  if (server.pid == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    serve([&](int port) {
      if (::write(pipe[1], &port, sizeof port) < 0) std::abort();
    });
    std::_Exit(1);
  }
  ::close(pipe[1]);
  if (::read(pipe[0], &server.port, sizeof server.port) != sizeof server.port) std::abort();
  return server;
}

using MaybeTls = std::optional<penstock::remote::Tls>;

/// Blocks over a blocking socket, and requests between two CAF actors.
void blocks_by_hand(const MaybeTls& server, const MaybeTls& client, i64 blocks);
void round_trips_by_hand(i64 trips);

}  // namespace bench
