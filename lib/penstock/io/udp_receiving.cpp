#include <penstock/io/udp.hpp>

#include <penstock/core/awaited.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/io/detail/pollable.hpp>
#include <penstock/io/detail/udp_port.hpp>

#include <array>
#include <cerrno>

namespace penstock::detail {
namespace {

/// Room for one call to take many datagrams of any size. Only the pages that they touch take memory.
class DatagramBatch {
 public:
  DatagramBatch() {
    for (std::size_t i = 0; i < capacity; ++i) {
      rooms_[i] = {.iov_base = bytes_.get() + i * largest, .iov_len = largest};
      msghdr& header = messages_[i].msg_hdr;
      header.msg_name = senders_[i].get();
      header.msg_namelen = sizeof(sockaddr_storage);
      header.msg_iov = &rooms_[i];
      header.msg_iovlen = 1;
    }
  }

  /// How many it got, or -1 and `errno`.
  int receive(int socket) {
    const int count = ::recvmmsg(socket, messages_.data(), capacity, 0, nullptr);
    for (int i = 0; i < count; ++i) {
      senders_[i].length = std::exchange(messages_[i].msg_hdr.msg_namelen, sizeof(sockaddr_storage));
    }
    return count;
  }

  [[nodiscard]] std::string_view data(std::size_t i) const {
    return {bytes_.get() + i * largest, messages_[i].msg_len};
  }
  /// A copy of the first `count`, one after another, for one allocation.
  [[nodiscard]] Bytes joined(std::size_t count) const {
    std::size_t size = 0;
    for (std::size_t i = 0; i < count; ++i) size += data(i).size();
    Bytes::Buffer buffer{size};
    char* end = buffer.room().data();
    for (std::size_t i = 0; i < count; ++i) end += data(i).copy(end, largest);
    return buffer.take(size);
  }
  [[nodiscard]] const SocketAddress& sender(std::size_t i) const { return senders_[i]; }

 private:
  static constexpr std::size_t capacity = 32;
  static constexpr std::size_t largest = 65536;

  std::unique_ptr<char[]> bytes_ = std::make_unique_for_overwrite<char[]>(capacity * largest);
  std::array<iovec, capacity> rooms_{};
  std::array<SocketAddress, capacity> senders_{};
  std::array<mmsghdr, capacity> messages_{};
};

class ReceiveDatagrams : public Stage<void, udp::Datagram> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::complete;
  static constexpr bool stateless = true;

  explicit ReceiveDatagrams(std::shared_ptr<UdpPort> port = nullptr) : port_(std::move(port)) {}

  [[nodiscard]] bool holding() const { return !received_.empty(); }
  // A crash loses what it has received, as it does what is in the socket.
  static bool settled() { return true; }
  void complete(auto& /*next*/) { shutting_down_ = true; }

  Ack ready(auto& next) {
    if (!next.wants()) return Ack::pause;
    if (received_.empty() && !shutting_down_) receive(next.context());
    return received_.empty() ? Ack::pause : next.push(received_.pop());
  }

 protected:
  std::shared_ptr<UdpPort> port_;

 private:
  void receive(const Context& context) {
    if (!wire_) wire_ = std::make_unique<Pollable>(port_->duplicate());
    if (wire_->awaited(Direction::in)) return;
    static thread_local const auto batch = std::make_unique<DatagramBatch>();
    const int count = batch->receive(wire_->get());
    if (count < 0) {
      const int cause = errno;
      if (cause != EAGAIN && cause != EINTR)
        throw IoError{"cannot receive on " + port_->address().text(), cause};
      return wire_->await(Direction::in, context);
    }
    wire_->progressed(Direction::in);
    Bytes rest = batch->joined(count);
    const Bytes::Slicer slicer{rest};
    for (int i = 0; i < count; ++i) {
      const std::size_t size = batch->data(i).size();
      received_.push({rest.slice(0, size), name_of(batch->sender(i))});
      rest.remove_prefix(size);
    }
  }

  const tcp::Endpoint& name_of(const SocketAddress& sender) {
    if (sender != last_sender_) {
      last_sender_ = sender;
      last_name_ = sender.endpoint();
    }
    return last_name_;
  }

  std::unique_ptr<Pollable> wire_;
  Fifo<udp::Datagram> received_;
  bool shutting_down_ = false;
  SocketAddress last_sender_;
  tcp::Endpoint last_name_;
};

/// Receives on a port that it binds for the one run.
class BindAndReceive : public ReceiveDatagrams {
 public:
  explicit BindAndReceive(udp::Options options) : options_(std::move(options)) {}
  BindAndReceive(BindAndReceive&&) noexcept = default;
  ~BindAndReceive() {
    if (port_) port_->close();
  }

  Future<udp::Binding> materialize(Materializer& /*materializer*/) {
    try {
      port_ = std::make_shared<UdpPort>(options_);
      return ready_future(udp::Binding{port_});
    } catch (const IoError&) {
      error_ = std::current_exception();
      return failed_future<udp::Binding>(error_);
    }
  }

  Ack ready(auto& next) { return error_ ? next.fail(error_) : ReceiveDatagrams::ready(next); }

 private:
  udp::Options options_;
  std::exception_ptr error_;
};

}  // namespace
}  // namespace penstock::detail

namespace penstock::udp {

const Endpoint& Binding::address() const { return port_->address(); }

std::uint64_t Binding::dropped() const { return port_->dropped(); }

Source<Datagram> Socket::source(Where where) const {
  return source::make<detail::ReceiveDatagrams>({"udp::Socket::source", where}, port_);
}

Source<Datagram, Future<Binding>> receive(const Options& options, Where where) {
  detail::check_udp_options(options);
  return source::make<detail::BindAndReceive>({"udp::receive", where}, options);
}

Socket open(const Options& options) {
  detail::check_udp_options(options);
  return Socket{std::make_shared<detail::UdpPort>(options)};
}

}  // namespace penstock::udp
