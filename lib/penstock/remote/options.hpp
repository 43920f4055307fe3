#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/count.hpp>
#include <penstock/remote/placement.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace penstock::remote {

/// Mutual TLS 1.3. The files are in PEM, and are read when the node is made and by `Node::reload`.
struct Tls {
  /// This node's own.
  std::string certificate{};
  /// The private key of `certificate`.
  std::string key{};
  std::string authority{};  ///< the only ones that are trusted, each a root or an intermediate
  /// For a node that listens: a client's certificate must have one of these DNS names. A server's
  /// must have the host by which it is called.
  std::vector<std::string> clients{};
};

struct Limits {
  /// Bytes in one frame, and so in one element; from 128 KiB to 1 GiB. Of two nodes' the lower counts.
  Count frame = 4 << 20;
  Count streams = 16384;  ///< that one connection may have open here
  Count connections =
      256;  ///< accepted at one time, with those in their handshake; and made for direct links
  /// How far the sender of a stream may be ahead of its reader here; each at most 2^30.
  Count window_elements = 1 << 14;
  /// The same in bytes. The last element may pass it.
  Count window_bytes = 2 << 20;
  Count state = std::size_t{2} << 30U;  ///< bytes of one stream's saved state that it takes from another node
};

/// Each is from 10 ms to a day.
struct Deadlines {
  Duration connect = std::chrono::seconds{4};  ///< for a connection and its handshakes together
  Duration silence = std::chrono::seconds{4};  ///< after which a peer is lost; noticed within an eighth more
};

struct NodeOptions {
  std::string host = "127.0.0.1";  ///< to listen on
  std::optional<int> port{};       ///< to listen on; 0 for a free one. With none, the node only calls.
  /// If given, links are encrypted, and both sides show certificates.
  std::optional<Tls> tls{};
  bool insecure = false;  ///< allows addresses other than loopback without `tls`
  /// What this node allows its peers.
  Limits limits{};
  /// When a peer counts as lost.
  Deadlines deadlines{};
  /// Which named stages run on which node.
  Placement placement{};
};

}  // namespace penstock::remote
