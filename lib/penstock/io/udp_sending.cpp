#include <penstock/io/udp.hpp>

#include <penstock/core/log.hpp>
#include <penstock/io/detail/socket_dial.hpp>
#include <penstock/io/detail/udp_port.hpp>

#include <cerrno>

namespace penstock::detail {
namespace {

/// Returns 0 if it is sent, and otherwise the cause. After EAGAIN the stage is woken to try again.
int send_datagram(Pollable& wire, std::string_view data, const SocketAddress& peer, const Context& context) {
  if (wire.awaited(Direction::out)) return EAGAIN;
  if (::sendto(wire.get(), data.data(), data.size(), 0, peer.get(), peer.length) >= 0) {
    wire.progressed(Direction::out);
    return 0;
  }
  if (errno != EAGAIN && errno != EINTR) return errno;
  wire.await(Direction::out, context);
  return EAGAIN;
}

IoError cannot_send(std::string_view data, const tcp::Endpoint& peer, int cause) {
  const char* const advice = cause == EMSGSIZE ? " (a datagram holds at most 65,507)"
                             : cause == EACCES ? " (a broadcast needs the option `broadcast`)"
                                               : "";
  return {"cannot send " + std::to_string(data.size()) + " bytes to " + peer.text() + advice, cause};
}

/// Sends to one peer, from a socket of its own.
class OnePeerWriter final : public MessageWriter<std::string_view> {
 public:
  OnePeerWriter(const tcp::Endpoint& peer, udp::SendOptions options)
      : peer_(peer), options_(std::move(options)), lookup_(peer) {}

  bool write(const std::string_view& data, Context& context) override {
    const auto* const addresses = lookup_.poll(context);
    if (addresses == nullptr) return false;
    if (!wire_) wire_.emplace(open_udp_socket(addresses->front(), options_));
    const int cause = send_datagram(*wire_, data, addresses->front(), context);
    if (cause == EAGAIN) return false;
    if (cause != 0) throw cannot_send(data, peer_, cause);
    ++sent_;
    return true;
  }

  [[nodiscard]] std::uint64_t sent() const override { return sent_; }

 private:
  tcp::Endpoint peer_;
  udp::SendOptions options_;
  AddressLookup lookup_;
  std::optional<Pollable> wire_;
  std::uint64_t sent_ = 0;
};

/// Sends from a port, to the peer that each datagram names.
class AnyPeerWriter final : public MessageWriter<udp::Datagram> {
 public:
  explicit AnyPeerWriter(std::shared_ptr<UdpPort> port) : port_(std::move(port)), wire_(port_->duplicate()) {}

  bool write(const udp::Datagram& datagram, Context& context) override {
    const int cause = send_datagram(wire_, datagram.data, address_of(datagram.peer), context);
    if (cause == EAGAIN) return false;
    if (cause == 0) {
      ++sent_;
    } else if (port_->unsent++ == 0) {
      log_message(cannot_send(datagram.data, datagram.peer, cause).what() +
                  std::string{"; Socket::unsent counts this and any more"});
    }
    return true;
  }

  [[nodiscard]] std::uint64_t sent() const override { return sent_; }

 private:
  const SocketAddress& address_of(const tcp::Endpoint& peer) {
    if (peer == last_peer_) return last_address_;
    const auto addresses = SocketAddress::parse(peer);
    if (addresses.empty() || peer.port < 0 || peer.port > highest_port) {
      throw std::invalid_argument{
          "the peer of a datagram needs an address in digits and a port up to 65535, unlike " + peer.text() +
          " (udp::send takes a name)"};
    }
    last_peer_ = peer;
    return last_address_ = addresses.front();
  }

  std::shared_ptr<UdpPort> port_;
  Pollable wire_;
  std::optional<tcp::Endpoint> last_peer_;
  SocketAddress last_address_;
  std::uint64_t sent_ = 0;
};

}  // namespace

OpenMessageWriter<std::string_view> udp_writer(const tcp::Endpoint& peer, const udp::SendOptions& options) {
  require(!peer.host.empty(), "udp::send needs a host");
  require(peer.port >= 1 && peer.port <= highest_port, "udp::send needs a port from 1 to 65535");
  check_udp_options(options);
  return [peer, options] { return std::make_unique<OnePeerWriter>(peer, options); };
}

}  // namespace penstock::detail

namespace penstock::udp {

Sink<Datagram, Future<std::uint64_t>> Socket::sink(Where where) const {
  using Write = detail::WriteMessages<Datagram, Datagram>;
  const detail::OpenMessageWriter<Datagram> open = [port = port_] {
    return std::make_unique<detail::AnyPeerWriter>(port);
  };
  return sink::result_of(
      Blueprint{detail::stage_part<true, true, detail::Fixed<Write>>({"udp::Socket::sink", where}, open)});
}

std::uint64_t Socket::unsent() const { return port_->unsent; }

}  // namespace penstock::udp
