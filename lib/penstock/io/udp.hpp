#pragma once

// UDP in and out, with multicast. UDP has no backpressure: what does not fit into the system's buffer is
// dropped, and counted.

#include <penstock/core/bytes.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/io/detail/udp_stages.hpp>
#include <penstock/io/endpoint.hpp>
#include <penstock/io/io_error.hpp>

#include <cstdint>
#include <memory>
#include <string>

namespace penstock::udp {

using Endpoint = tcp::Endpoint;

struct Datagram {
  Bytes data;     ///< those that were received together share a buffer
  Endpoint peer;  ///< who sent it, or whom to send it to; an address in digits
};

struct SendOptions {
  std::string interface {};  ///< for multicast, such as `eth0`; if not given, the system chooses
  int hops = 1;              ///< the TTL of multicast, from 0 to 255; 1 keeps it on the local network
  bool broadcast = false;    ///< allows a broadcast address
};

struct Options {
  /// The address to receive on: `0.0.0.0` or `::` for all, or that of a multicast group to join it.
  std::string host = "127.0.0.1";
  int port = 0;  ///< 0 lets the system choose
  std::string interface {
  };  ///< on which a group is joined and multicast is sent; if not given, the system chooses
  /// Bytes to ask the system for, up to 1 GB. Linux grants no more than `net.core.rmem_max`.
  Count buffer = 4 << 20;
  int hops = 1;            ///< as in `SendOptions`, for what a `Socket` sends
  bool broadcast = false;  ///< the same
};

/// A port that receives. Any thread may ask, also after it has closed.
class Binding {
 public:
  explicit Binding(std::shared_ptr<detail::UdpPort> port) : port_(std::move(port)) {}

  [[nodiscard]] const Endpoint& address() const;
  /// How many datagrams the system has dropped here, nearly always because the buffer was full.
  [[nodiscard]] std::uint64_t dropped() const;

 protected:
  std::shared_ptr<detail::UdpPort> port_;
};

/// A port that both receives and sends, as for requests and replies. Copies share it. It closes when
/// they, and its streams, have gone.
class Socket : public Binding {
 public:
  using Binding::Binding;

  /// As `udp::receive`. If several run at once, each datagram goes to one of them.
  [[nodiscard]] Source<Datagram> source(Where where = Where::current()) const;
  /// Sends each datagram to its `peer`, and gives a `Future` of how many it sent. One that the system
  /// refuses, such as for want of a route, is counted in `unsent`, so that no one peer can stop a server.
  [[nodiscard]] Sink<Datagram, Future<std::uint64_t>> sink(Where where = Where::current()) const;
  [[nodiscard]] std::uint64_t unsent() const;
};

/// Receives on a port, of loopback unless told, from when `run` returns. Its materialized value tells
/// the address, and how many datagrams were dropped.
///
///     udp::receive().to(sink::ignore()).run(rt).get().address().host   // 127.0.0.1
///
/// Emits          each datagram whole, with its sender, on demand
/// Completes      when the runtime shuts down
/// Cancels        by closing the port
/// Holds          up to 32 datagrams, besides the system's buffer
Source<Datagram, Future<Binding>> receive(const Options& options = {}, Where where = Where::current());

/// Sends each element, any `ByteChunk`, as one datagram, and gives a `Future` of their count. The host
/// may be a multicast group. It is no error if nobody receives.
///
///     [&] {
///       const udp::Socket receiver = udp::open();
///       return (source::single(Bytes{"hi"}) | udp::send("127.0.0.1",
///       receiver.address().port)).run(rt).get();
///     }()   // 1
///
/// Backpressures  while the host is looked up, and while the system's buffer is full
/// Holds          one element
inline auto send(std::string host, int port, const SendOptions& options = {},
                 Where where = Where::current()) {
  return sink::result_of(flow::make<detail::SendDatagrams>(
      {"udp::send", where}, detail::udp_writer({std::move(host), port}, options)));
}

/// Binds a `Socket` now, or throws `IoError`.
///
///     [&] {
///       const udp::Socket socket = udp::open();
///       (source::single(udp::Datagram{Bytes{"hi"}, socket.address()}) | socket.sink()).run(rt);
///       return socket.source() | flow::take(1) | flow::map([](udp::Datagram in) { return in.data; });
///     }()   // hi
///
/// Holds          the system's buffer
Socket open(const Options& options = {});

}  // namespace penstock::udp
