#pragma once

#include <penstock/core/stages/byte_channel.hpp>
#include <penstock/io/descriptor.hpp>
#include <penstock/io/endpoint.hpp>

#include <memory>
#include <optional>

namespace penstock::detail {

/// A TCP connection. It has one reader and one writer, and closes when both have gone, or with its
/// last owner.
class TcpSocket;

struct SocketOptions {
  std::optional<Duration> idle_timeout;
  bool half_close = true;
};

std::shared_ptr<TcpSocket> accepted_socket(Descriptor descriptor, const tcp::Endpoint& peer,
                                           const SocketOptions& options, TimePoint now);
/// Its reader and writer make the connection, and must belong to one stage.
std::shared_ptr<TcpSocket> dialling_socket(const tcp::Endpoint& peer, const SocketOptions& options,
                                           TimePoint deadline);

// Each throws if it is asked a second time.
std::unique_ptr<ByteReader> socket_reader(std::shared_ptr<TcpSocket> socket);
std::unique_ptr<ByteWriter> socket_writer(std::shared_ptr<TcpSocket> socket);

}  // namespace penstock::detail
