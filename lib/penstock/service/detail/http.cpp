// The only file that includes Beast, which is slow to compile.
#include <penstock/service/detail/http.hpp>

#include <penstock/core/log.hpp>
#include <penstock/io/io_error.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <list>
#include <thread>
#include <utility>

namespace penstock::detail {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t longest_request = std::size_t{16} * 1024;
constexpr std::size_t most_connections = 32;

/// A page from elsewhere can have its own name resolve to this machine, and then read from it.
bool is_a_name_from_elsewhere(std::string_view host) {
  if (host.empty() || host.starts_with('[')) return false;
  const std::string name{host.substr(0, host.find(':'))};
  error_code no_address;
  asio::ip::make_address_v4(name, no_address);
  return no_address && !boost::beast::iequals(name, "localhost");
}

struct Site {
  HttpServer::Handler handler;
  Duration timeout;
  bool on_loopback;
};

/// One connection, which has one request and its answer.
class Visit : public std::enable_shared_from_this<Visit> {
 public:
  Visit(tcp::socket socket, const Site& site) : socket_(std::move(socket)), site_(site) {
    parser_.header_limit(longest_request);
  }

  void begin() {
    set_deadline();
    read();
  }

  void close() {
    error_code ignored;
    socket_.close(ignored);
    timer_.cancel();
  }

 private:
  void set_deadline() {
    timer_.expires_after(site_.timeout);
    timer_.async_wait([self = shared_from_this()](error_code cancelled) {
      if (!cancelled) self->close();
    });
  }

  // After the answer, input is dropped until the client closes. To close first could reset the answer.
  void read() {
    socket_.async_read_some(asio::buffer(input_) + filled_,
                            [self = shared_from_this()](error_code error, std::size_t count) {
                              if (error) return self->close();
                              self->output_.empty() ? self->parse(count) : self->read();
                            });
  }

  void parse(std::size_t count) {
    filled_ += count;
    error_code error;
    parsed_ += parser_.put(asio::buffer(input_, filled_) + parsed_, error);
    if (error == http::error::need_more && filled_ < input_.size()) return read();
    if (error == http::error::need_more || error == http::error::header_limit)
      return write({431, "the request is too long\n"});
    write(error ? HttpAnswer{400, "this is not an HTTP request\n"} : answer(parser_.get()));
  }

  HttpAnswer answer(const http::request<http::empty_body>& request) const try {
    if (request.method() != http::verb::get && request.method() != http::verb::head)
      return {405, "only GET and HEAD are served\n"};
    if (site_.on_loopback && is_a_name_from_elsewhere(request[http::field::host]))
      return {403, "ask for localhost, or for an IP address\n"};
    const std::string_view target = request.target();
    return site_.handler(target.substr(0, target.find('?')));
  } catch (...) {
    return {500, describe(std::current_exception()) + '\n'};
  }

  void write(const HttpAnswer& reply) {
    http::response<http::empty_body> response;
    response.result(reply.status);
    response.keep_alive(false);
    response.content_length(reply.body.size());
    response.set(http::field::content_type, reply.type);
    response.set(http::field::allow, "GET, HEAD");
    response.set(http::field::cache_control, "no-store");
    response.set("X-Content-Type-Options", "nosniff");
    response.set("Content-Security-Policy",
                 "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'");
    const http::fields::writer header{response, response.version(), reply.status};
    for (const asio::const_buffer part : header.get())
      output_.append(static_cast<const char*>(part.data()), part.size());
    if (parser_.get().method() != http::verb::head) output_ += reply.body;

    set_deadline();
    asio::async_write(socket_, asio::buffer(output_),
                      [self = shared_from_this()](error_code error, std::size_t) {
                        self->socket_.shutdown(tcp::socket::shutdown_send, error);
                        self->filled_ = 0;
                        self->read();
                      });
  }

  tcp::socket socket_;
  const Site& site_;
  asio::steady_timer timer_{socket_.get_executor()};
  http::request_parser<http::empty_body> parser_;
  std::array<char, longest_request> input_{};
  std::size_t filled_ = 0;
  std::size_t parsed_ = 0;
  std::string output_;
};

}  // namespace

class HttpServer::Listener {
 public:
  Listener(const HttpOptions& options, Handler handler) : site_{std::move(handler), options.timeout, false} {
    require(options.timeout > Duration::zero(), "the timeout of Service::serve must be above zero");
    require(std::in_range<std::uint16_t>(options.port), "the port of Service::serve is from 0 to 65535");
    const std::string action = "cannot serve on " + options.address + ":" + std::to_string(options.port);
    error_code no_address;
    const asio::ip::address address = asio::ip::make_address(options.address, no_address);
    if (no_address)
      throw IoError{action, "give an IP address, such as 127.0.0.1", std::errc::invalid_argument};
    site_.on_loopback = address.is_loopback();
    try {
      acceptor_ = tcp::acceptor{context_, {address, static_cast<std::uint16_t>(options.port)}};
    } catch (const boost::system::system_error& error) {
      throw IoError{action, error.code().value()};
    }
    keep_from_children(acceptor_.native_handle());
    port = acceptor_.local_endpoint().port();
    accept();
    thread_ = std::thread{[this] { serve(); }};
  }
  Listener(const Listener&) = delete;
  ~Listener() {
    context_.stop();
    thread_.join();
  }

  std::uint16_t port = 0;

 private:
  static void keep_from_children(int descriptor) { ::fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

  void serve() {
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (...) {
        log_exception("a request to the service failed: ");
      }
    }
  }

  void accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (error) return accept_later();
      accept();
      admit(std::move(socket));
    });
  }

  // As when the process is out of descriptors.
  void accept_later() {
    pause_.expires_after(std::chrono::milliseconds{100});
    pause_.async_wait([this](error_code /*cancelled*/) { accept(); });
  }

  // The oldest gives way, so that idle connections cannot keep a health check out.
  void admit(tcp::socket socket) {
    keep_from_children(socket.native_handle());
    visits_.remove_if([](const std::weak_ptr<Visit>& visit) { return visit.expired(); });
    if (visits_.size() == most_connections) {
      visits_.front().lock()->close();
      visits_.pop_front();
    }
    const auto visit = std::make_shared<Visit>(std::move(socket), site_);
    visits_.push_back(visit);
    visit->begin();
  }

  Site site_;
  asio::io_context context_{1};
  tcp::acceptor acceptor_{context_};
  asio::steady_timer pause_{context_};
  std::list<std::weak_ptr<Visit>> visits_;
  std::thread thread_;
};

HttpServer::HttpServer(const HttpOptions& options, Handler handler)
    : listener_(std::make_unique<Listener>(options, std::move(handler))) {}
HttpServer::~HttpServer() = default;

std::uint16_t HttpServer::port() const { return listener_->port; }

}  // namespace penstock::detail
