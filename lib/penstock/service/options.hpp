#pragma once

#include <penstock/core/backoff.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace penstock {

struct ServiceOptions {
  /// How long each stream may take to finish what is in flight, once it is told to stop.
  Duration grace = std::chrono::seconds{10};
  /// A stream is stuck once one of its stages has kept a thread for this long.
  Duration stuck_after = std::chrono::seconds{30};
};

/// When a stream of a service is run again, and how soon.
struct RestartPolicy {
  enum When : unsigned char { never, on_failure, always };

  When when = on_failure;
  RestartOptions options{};
};

struct HttpOptions {
  std::string address = "127.0.0.1";           ///< an IP address of this machine; `0.0.0.0` stands for all
  int port = 9464;                             ///< 0 for any that is free
  Duration timeout = std::chrono::seconds{5};  ///< for a request to come, and again for its answer to go
};

/// How full a queue is. What the queue cannot tell is left empty.
struct QueueLevel {
  std::optional<std::uint64_t> elements{};
  std::optional<std::uint64_t> bytes{};
};

}  // namespace penstock
