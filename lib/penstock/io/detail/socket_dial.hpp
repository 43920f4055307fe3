#pragma once

#include <penstock/core/awaited.hpp>
#include <penstock/io/detail/address.hpp>
#include <penstock/io/detail/pollable.hpp>

#include <memory>
#include <string>
#include <vector>

namespace penstock::detail {

/// The addresses of a peer. The name service is asked on the blocking pool, and only if it must be.
class AddressLookup {
 public:
  explicit AddressLookup(const tcp::Endpoint& peer) : peer_(peer), addresses_(SocketAddress::parse(peer)) {}
  explicit AddressLookup(const SocketAddress& known) : addresses_{known} {}

  /// At least one. If they are not yet known, null, and the stage is woken to ask again.
  const std::vector<SocketAddress>* poll(const Context& context);

 private:
  tcp::Endpoint peer_;
  std::vector<SocketAddress> addresses_;
  Awaited<std::vector<SocketAddress>> answer_;
};

/// Connects to each of a peer's addresses in turn, for its share of the time.
class Dial {
 public:
  Dial(std::string peer, AddressLookup lookup, TimePoint deadline)
      : peer_(std::move(peer)), lookup_(std::move(lookup)), deadline_(deadline) {}

  /// The connection, which is reset when it is closed. If there is none yet, null, and the stage is
  /// woken to ask again.
  std::unique_ptr<Pollable> advance(Context& context);

 private:
  enum class Attempt { connected, pending, failed };

  Attempt begin(const SocketAddress& address, std::size_t addresses_left, Context& context);
  Attempt check(const SocketAddress& address, Context& context);
  [[noreturn]] void fail(int cause) const;

  std::string peer_;
  AddressLookup lookup_;
  TimePoint deadline_;
  TimePoint turn_ends_ = TimePoint::max();
  std::size_t tried_ = 0;
  std::unique_ptr<Pollable> wire_;
  int cause_ = 0;
};

}  // namespace penstock::detail
