#include <penstock/remote/detail/sockets.hpp>

#include <penstock/core/errors.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>

#include <fcntl.h>

#include <list>
#include <optional>

namespace penstock::remote::detail {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using Executor = asio::io_context::executor_type;
using TcpSocket = asio::basic_stream_socket<tcp, Executor>;
using Timer = asio::steady_timer::rebind_executor<Executor>::other;
using Resolver = asio::ip::basic_resolver<tcp, Executor>;
using Code = boost::system::error_code;

constexpr const char* needs_tls = " is not loopback, so it needs the option `tls`, or else `insecure`";

void close_on_exec(int descriptor) { ::fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

bool is_ip_address(const std::string& host) {
  Code not_one;
  asio::ip::make_address(host, not_one);
  return !not_one;
}

std::span<asio::const_buffer> without_first(std::size_t bytes, std::span<asio::const_buffer> buffers) {
  for (; !buffers.empty() && bytes >= buffers.front().size(); buffers = buffers.subspan(1)) {
    bytes -= buffers.front().size();
  }
  if (!buffers.empty()) buffers.front() += bytes;
  return buffers;
}

bool may_talk_to(const tcp::endpoint& endpoint, const Trust& trust) {
  return trust.allows_other_hosts() || endpoint.address().is_loopback();
}

/// Connects to whichever of a host's addresses answers first. Each attempt has a head start on the next and
/// then goes on beside it, as in Happy Eyeballs (RFC 8305), so a dead address costs only that head start.
class Dial final : public std::enable_shared_from_this<Dial> {
 public:
  using Done = std::function<void(const Code&, TcpSocket)>;

  Dial(const Executor& executor, std::vector<tcp::endpoint> endpoints, Duration deadline, Done done)
      : endpoints_(std::move(endpoints)),
        head_start_(std::min<Duration>(std::chrono::milliseconds{250}, deadline / std::ssize(endpoints_))),
        timer_(executor),
        done_(std::move(done)) {}

  void try_next() {
    if (!done_ || attempts_.size() == endpoints_.size()) return;
    const tcp::endpoint& endpoint = endpoints_[attempts_.size()];
    TcpSocket& socket = attempts_.emplace_back(timer_.get_executor());
    Code failure;
    if (!socket.open(endpoint.protocol(), failure)) close_on_exec(socket.native_handle());
    socket.async_connect(endpoint,
                         [self = shared_from_this(), &socket](Code code) { self->settle(code, socket); });
    timer_.expires_after(head_start_);
    timer_.async_wait([self = shared_from_this()](Code code) {
      if (!code) self->try_next();
    });
  }

  void cancel() {
    done_ = nullptr;
    timer_.cancel();
    Code ignored;
    for (TcpSocket& socket : attempts_) socket.close(ignored);
  }

 private:
  void settle(const Code& code, TcpSocket& socket) {
    if (!done_) return;
    if (code && ++failures_ < endpoints_.size()) return try_next();
    std::exchange(done_, nullptr)(code, std::move(socket));
    cancel();
  }

  std::vector<tcp::endpoint> endpoints_;
  Duration head_start_;
  Timer timer_;
  Done done_;
  std::list<TcpSocket> attempts_;
  std::size_t failures_ = 0;
};

class AsioSocket final : public Socket, public std::enable_shared_from_this<AsioSocket> {
 public:
  AsioSocket(TcpSocket socket, Address peer, const Trust& trust, Duration deadline)
      : trust_(trust),
        deadline_(deadline),
        peer_(std::move(peer)),
        tcp_(std::move(socket)),
        timer_(tcp_.get_executor()),
        resolver_(tcp_.get_executor()),
        accepted_(tcp_.is_open()),
        connected_(accepted_) {}

  void open(Callback opened) override {
    opened_ = std::move(opened);
    if (accepted_) return secure();
    if (is_ip_address(peer_.host)) return connect({{asio::ip::make_address(peer_.host), peer_.port}});
    resolver_.async_resolve(peer_.host, std::to_string(peer_.port),
                            [self = shared_from_this()](Code code, const Resolver::results_type& found) {
                              if (self->goes_on(code, "cannot find the host: "))
                                self->connect({found.begin(), found.end()});
                            });
  }

  void read(std::span<char> room, std::shared_ptr<void> owner) override {
    if (closed_) return;
    auto done = [self = shared_from_this(), room, owner = std::move(owner)](Code code, std::size_t length) {
      if (self->goes_on(code, "")) self->read(self->take(room, length), owner);
    };
    const asio::mutable_buffer buffer{room.data(), room.size()};
    tls_ ? tls_->async_read_some(buffer, std::move(done)) : tcp_.async_read_some(buffer, std::move(done));
  }

  void write(std::span<const std::string_view> pieces, std::shared_ptr<void> owner) override {
    unwritten_.clear();
    for (const std::string_view piece : pieces) unwritten_.emplace_back(piece.data(), piece.size());
    write_on(unwritten_, std::move(owner));
  }

  void after(Duration delay, Callback call) override {
    if (closed_) return;
    timer_.expires_after(delay);
    timer_.async_wait([self = shared_from_this(), call = std::move(call), serial = ++timers_](Code) {
      if (!self->closed_ && serial == self->timers_) call();
    });
  }

  void close(const std::string& cause) override {
    if (std::exchange(closed_, true)) return;
    Code ignored;
    tcp_.close(ignored);
    timer_.cancel();
    resolver_.cancel();
    if (const auto dial = dial_.lock()) dial->cancel();
    asio::post(tcp_.get_executor(), [self = shared_from_this(), cause] {
      if (const auto report = std::exchange(self->on_closed, nullptr)) report(cause);
    });
  }

  void verify_again() override {
    const std::shared_ptr<const TlsContext> context = trust_.tls();
    if (!verified_by_ || std::exchange(verified_by_, context) == context) return;
    try {
      const std::string refusal = context->refusal_of(tls_->native_handle());
      if (!refusal.empty()) close("TLS: after a reload, " + refusal);
    } catch (const Error& error) {
      close(error.what());
    }
  }

  bool heard() override {
    // TLS gives nothing until a record is whole, which on a slow link takes long.
    if (tls_) bytes_read_ = BIO_number_read(SSL_get_rbio(tls_->native_handle()));
    return std::exchange(bytes_heard_, bytes_read_) != bytes_read_;
  }

  [[nodiscard]] bool connected() const override { return connected_; }
  [[nodiscard]] const Address& peer() const override { return peer_; }

 private:
  bool goes_on(const Code& code, const std::string& context) {
    const bool ended = code == asio::error::eof || code == asio::ssl::error::stream_truncated ||
                       code == asio::error::connection_reset;
    if (code) close(context + (ended ? "the connection was closed" : code.message()));
    return !closed_;
  }

  void write_on(std::span<asio::const_buffer> rest, std::shared_ptr<void> owner) {
    auto done = [self = shared_from_this(), rest, owner = std::move(owner)](Code code, std::size_t length) {
      // After a failed write, the read still gets what the peer sent last, and then reports the end.
      if (self->closed_ || (code && code.category() == asio::error::get_system_category())) return;
      if (!self->goes_on(code, "")) return;
      const std::span<asio::const_buffer> left = without_first(length, rest);
      left.empty() ? self->on_written() : self->write_on(left, owner);
    };
    tls_ ? tls_->async_write_some(rest, std::move(done)) : tcp_.async_write_some(rest, std::move(done));
  }

  /// Passes on a read, and returns the next room. One that filled its room has likely left more, which is
  /// read at once: that saves a poll for each frame, and their stream is woken once for all.
  std::span<char> take(std::span<char> room, std::size_t length) {
    for (int reads = 1;; ++reads) {
      const bool filled = length == room.size();
      bytes_read_ += length;
      room = on_read(length);
      if (!filled || reads == reads_in_a_turn || tls_ || closed_) return room;
      Code code;
      length = tcp_.read_some(asio::mutable_buffer{room.data(), room.size()}, code);
      if (code == asio::error::would_block || !goes_on(code, "")) return room;
    }
  }

  void connect(std::vector<tcp::endpoint> endpoints) {
    std::erase_if(endpoints, [this](const tcp::endpoint& one) { return !may_talk_to(one, trust_); });
    if (endpoints.empty()) return close(peer_.host + needs_tls);
    const auto connected = [self = shared_from_this()](const Code& code, TcpSocket socket) {
      self->tcp_ = std::move(socket);
      if (self->goes_on(code, "cannot connect: ")) self->secure();
    };
    const auto dial = std::make_shared<Dial>(tcp_.get_executor(), std::move(endpoints), deadline_, connected);
    dial_ = dial;
    dial->try_next();
  }

  void secure() {
    connected_ = true;
    Code ignored;
    tcp_.set_option(tcp::no_delay{true}, ignored);
    Code failure;
    if (!goes_on(tcp_.non_blocking(true, failure), "")) return;
    const std::shared_ptr<const TlsContext> context = trust_.tls();
    if (!context) return opened_();

    try {
      tls_.emplace(tcp_, (accepted_ ? context->answering() : context->calling(peer_.host)).release());
    } catch (const Error& error) {
      return close(error.what());
    }
    const auto role = accepted_ ? asio::ssl::stream_base::server : asio::ssl::stream_base::client;
    tls_->async_handshake(role, [self = shared_from_this(), context](Code code) {
      const std::string refusal = penstock::detail::certificate_refusal(self->tls_->native_handle());
      if (!refusal.empty()) self->close("TLS: " + refusal);
      if (!self->goes_on(code, "TLS: ")) return;
      self->verified_by_ = context;
      self->verify_again();
      if (!self->closed_) self->opened_();
    });
  }

  const Trust& trust_;
  Duration deadline_;
  Address peer_;
  TcpSocket tcp_;
  std::optional<asio::ssl::stream<TcpSocket&>> tls_;
  std::shared_ptr<const TlsContext> verified_by_;  // null until the handshake is done
  Timer timer_;
  std::uint64_t timers_ = 0;
  Resolver resolver_;
  std::weak_ptr<Dial> dial_;
  std::vector<asio::const_buffer> unwritten_;
  std::uint64_t bytes_read_ = 0;
  std::uint64_t bytes_heard_ = 0;
  Callback opened_;
  bool accepted_;
  bool connected_;
  bool closed_ = false;
};

class AsioSockets final : public Sockets {
 public:
  AsioSockets(const NodeOptions& options, const Trust& trust)
      : trust_(trust), deadline_(options.deadlines.connect), address_{options.host} {
    if (!options.port) return;
    address_.port = static_cast<std::uint16_t>(*options.port);
    try {
      listen(Resolver{io_}.resolve(address_.host, std::to_string(address_.port)).begin()->endpoint());
    } catch (const boost::system::system_error& error) {
      throw Error{"cannot listen on " + address_.text() + ": " + error.code().message()};
    }
  }

  [[nodiscard]] Address address() const override { return address_; }

  void accept(std::function<void(std::shared_ptr<Socket>)> accepted) override {
    accepted_ = std::move(accepted);
    accept_next();
  }

  void stop_accepting() override {
    Code ignored;
    acceptor_.close(ignored);
    pause_.cancel();
  }

  std::shared_ptr<Socket> socket_to(const Address& address) override {
    return std::make_shared<AsioSocket>(TcpSocket{io_}, address, trust_, deadline_);
  }

  void post(std::function<void()> call) override { asio::post(io_, std::move(call)); }
  void run() override { io_.run(); }
  void release() override { work_.reset(); }

 private:
  void listen(const tcp::endpoint& endpoint) {
    if (!may_talk_to(endpoint, trust_)) throw std::invalid_argument{address_.host + needs_tls};
    acceptor_.open(endpoint.protocol());
    close_on_exec(acceptor_.native_handle());
    acceptor_.set_option(tcp::acceptor::reuse_address{true});
    acceptor_.bind(endpoint);
    acceptor_.listen();
    address_.port = acceptor_.local_endpoint().port();
  }

  void accept_next() {
    if (!acceptor_.is_open()) return;
    acceptor_.async_accept(caller_, [this](Code code, TcpSocket socket) {
      if (!acceptor_.is_open()) return;
      if (code) {  // out of descriptors, say, which trying again at once would not mend
        pause_.expires_after(std::chrono::milliseconds{100});
        return pause_.async_wait([this](Code) { accept_next(); });
      }
      close_on_exec(socket.native_handle());
      const Address caller{caller_.address().to_string(), caller_.port()};
      accepted_(std::make_shared<AsioSocket>(std::move(socket), caller, trust_, deadline_));
      accept_next();
    });
  }

  const Trust& trust_;
  Duration deadline_;
  Address address_;
  asio::io_context io_{1};
  asio::executor_work_guard<Executor> work_{io_.get_executor()};
  asio::basic_socket_acceptor<tcp, Executor> acceptor_{io_};
  Timer pause_{io_};
  tcp::endpoint caller_;
  std::function<void(std::shared_ptr<Socket>)> accepted_;
};

}  // namespace

std::unique_ptr<Sockets> Sockets::make(const NodeOptions& options, const Trust& trust) {
  return std::make_unique<AsioSockets>(options, trust);
}

}  // namespace penstock::remote::detail
