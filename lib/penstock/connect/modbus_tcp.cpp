#include <penstock/connect/modbus.hpp>

#include <penstock/connect/detail/modbus_socket.hpp>
#include <penstock/connect/detail/modbus_transport.hpp>
#include <penstock/core/backoff.hpp>
#include <penstock/guard/detail/device_news.hpp>

#include <cerrno>
#include <system_error>

namespace penstock::modbus {
namespace {

using penstock::detail::DeviceNews;

/// Keeps a connection to a server, and has libmodbus use it. All but `socket`'s `wake` and `interrupt`
/// runs on the guard's thread.
class TcpLine final : public detail::Transport {
 public:
  TcpLine(const std::string& host, const TcpOptions& options)
      : host_(host),
        place_(host + ":" + std::to_string(options.port)),
        options_(options),
        backoff_(options.min_backoff, options.max_backoff, 0),
        library_(detail::library_on(modbus_new_tcp(nullptr, options.port), socket.number(),
                                    std::chrono::ceil<std::chrono::microseconds>(options.timeout).count())) {}

  void exchange(const detail::Request& request, const detail::Call& call) override {
    prepare();
    modbus_flush(library_.get());
    modbus_set_slave(library_.get(), request.unit);
    const int error = detail::error_of(call, library_.get());
    if (error == 0 || detail::is_exception(error)) {
      tries_ = 0;
      next_try_ = {};
    } else if (error == ETIMEDOUT || error >= MODBUS_ENOBASE) {
      suspect_ = true;
    } else {
      throw_if_closing();
      lose(std::generic_category().message(error));
      std::rethrow_exception(state_.cause);
    }
    if (error != 0) detail::throw_failure(error, request, place_);
  }

  void prepare() {
    throw_if_closing();
    keep_connected();
    throw_if_closing();
    if (!connected()) std::rethrow_exception(state_.cause);
  }

  void idle() {
    if (socket.interrupted()) return;
    keep_connected();
    socket.rest(connected() ? TimePoint::max() : next_try_);
  }

  void finish() {
    socket.disconnect();
    enter({ConnectionState::closed});
    news->states.end(nullptr);
  }

  detail::Socket socket;
  std::shared_ptr<DeviceNews> news = std::make_shared<DeviceNews>();

 private:
  [[nodiscard]] bool connected() const { return state_.phase == ConnectionState::connected; }

  void throw_if_closing() const {
    if (socket.interrupted()) throw Aborted{place_ + " was closed while a task was using it"};
  }

  // A reply that may still come is left behind on the old connection. That is no change of state, or one
  // dead unit behind a gateway would end the backoff of its own polls.
  void keep_connected() {
    if (connected() && !suspect_ && socket.hung_up()) lose("the server closed the connection");
    if (connected() ? suspect_ : std::chrono::steady_clock::now() >= next_try_) connect();
  }

  void connect() {
    suspect_ = false;
    const bool was_away = state_.phase == ConnectionState::disconnected;
    try {
      socket.connect(host_, options_.port, options_.timeout);
      if (!connected()) enter({ConnectionState::connected});
      if (was_away) news->reconnections.add();
    } catch (const Error& error) {
      lose(error.what());
    }
    next_try_ = penstock::detail::later(std::chrono::steady_clock::now(), backoff_.wait(tries_++));
  }

  void lose(const std::string& cause) {
    socket.disconnect();
    enter({ConnectionState::disconnected,
           std::make_exception_ptr(Disconnected{place_ + " is disconnected: " + cause})});
  }

  void enter(const ConnectionState& state) {
    if (state.phase != state_.phase) news->states.post(state);
    state_ = state;
  }

  std::string host_;
  std::string place_;
  TcpOptions options_;
  penstock::detail::Backoff backoff_;
  detail::Library library_;
  ConnectionState state_;
  bool suspect_ = false;   // a stale reply may come
  std::size_t tries_ = 0;  // since the last reply
  TimePoint next_try_{};
};

}  // namespace

Guard<Client> tcp(Engine& engine, const std::string& host, const TcpOptions& options) {
  require(!host.empty(), "modbus::tcp needs a host");
  require(options.timeout > Duration::zero(), "the timeout of modbus::tcp must be above zero");
  const auto line = std::make_shared<TcpLine>(host, options);
  return {engine,
          Client{line},
          {.prepare = [line](Client& /*client*/) { line->prepare(); },
           .interrupt = [line](Client& /*client*/) { line->socket.interrupt(); },
           .idle = [line](Client& /*client*/) { line->idle(); },
           .wake = [line](Client& /*client*/) { line->socket.wake(); },
           .finish = [line](Client& /*client*/) { line->finish(); }},
          line->news};
}

}  // namespace penstock::modbus
