#pragma once

#include <penstock/core/errors.hpp>

#include <string>

namespace penstock::remote {

/// A node could not be reached, or was killed, froze, shut down, was cut off or broke the protocol.
struct PeerLost : Error {
  PeerLost(const std::string& address, const std::string& cause) : Error("lost " + address + ": " + cause) {}
};

/// A node did not start a stream: it has no such offer, the types differ, or it is at a limit.
struct Refused : Error {
  Refused(const std::string& address, const std::string& cause) : Error(address + " refused: " + cause) {}
};

/// The part of a stream on another node failed. Only the message of its exception comes along.
struct RemoteError : Error {
  RemoteError(const std::string& address, const std::string& cause)
      : Error("failed on " + address + ": " + cause) {}
};

using penstock::Malformed;

}  // namespace penstock::remote
