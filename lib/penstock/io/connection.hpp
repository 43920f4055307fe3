#pragma once

#include <penstock/core/stages/byte_channel.hpp>
#include <penstock/flow/map.hpp>

#include <memory>
#include <utility>

namespace penstock {

namespace detail {

class StreamSocket;
template <class Peer>
struct Serve;

OpenReader reader_of(std::shared_ptr<StreamSocket> socket);
OpenWriter writer_of(std::shared_ptr<StreamSocket> socket);
OpenChannel channel_of(std::shared_ptr<StreamSocket> socket);

inline Duplex duplex_for(bool half_close) {
  return half_close ? Duplex::until_both_end : Duplex::until_reader_ends;
}

/// A server's handler that emits another `ByteChunk` than `Bytes`.
template <class Handler>
concept RepliesInOtherChunks = AnyFlow<Handler> && ByteChunk<ElementOf<Handler, Bytes>> &&
                               !std::same_as<ElementOf<Handler, Bytes>, Bytes>;

template <RepliesInOtherChunks Handler>
Flow<Bytes, Bytes> replying_in_bytes(Handler handler, Where where) {
  using Response = ElementOf<Handler, Bytes>;
  return std::move(handler) | flow::map([](Response reply) { return to_bytes(std::move(reply)); }, where);
}

}  // namespace detail

/// A client that a server has accepted. Run its `source` and its `sink`, or its `flow`, once. It is
/// closed when both directions have ended, or when nothing refers to it any more.
template <class Peer>
class SocketConnection {
 public:
  SocketConnection(std::shared_ptr<detail::StreamSocket> socket, Peer peer)
      : socket_(std::move(socket)), peer_(std::move(peer)) {}

  [[nodiscard]] const Peer& peer() const { return peer_; }

  /// What the peer sends. Completes when the peer has finished sending.
  [[nodiscard]] auto source(Where where = Where::current()) const {
    return source::make<detail::ReadBytes<>>({"Connection::source", where}, detail::reader_of(socket_));
  }
  /// Sends to the peer, and then tells it that there is no more. Gives a `Future` of the count of bytes.
  [[nodiscard]] auto sink(Where where = Where::current()) const {
    return sink::result_of(
        flow::make<detail::SendBytes>({"Connection::sink", where}, detail::writer_of(socket_)));
  }
  /// Both, as `tcp::connect` has them.
  [[nodiscard]] auto flow(Where where = Where::current()) const {
    return flow::make<detail::ExchangeBytes>({"Connection::flow", where}, detail::channel_of(socket_));
  }

 private:
  template <class>
  friend struct detail::Serve;

  std::shared_ptr<detail::StreamSocket> socket_;
  Peer peer_;
};

}  // namespace penstock
