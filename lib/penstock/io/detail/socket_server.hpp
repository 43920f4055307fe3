#pragma once

#include <penstock/io/connection.hpp>
#include <penstock/io/detail/socket.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace penstock::detail {

/// Gives each client a run of the handler of its own, so that they use every core and fail apart.
class Server {
 public:
  Server(Flow<Bytes, Bytes> handler, std::size_t limit, Where where)
      : handler_(std::move(handler)), limit_(limit), where_(where) {}

  /// Only while no other client waits.
  void admit(std::shared_ptr<StreamSocket> client);
  /// Serves the client that waits, if it can. Returns whether none waits; else the stage is woken to ask
  /// again.
  bool advance(Context& context);
  [[nodiscard]] bool busy() const { return waiting_ || count() > 0; }
  void cancel_all();

 private:
  struct Place {
    std::shared_ptr<StreamSocket> client;
    Future<std::uint64_t> run;
  };
  struct Places {
    std::mutex mutex;
    std::map<std::uint64_t, Place> taken;
  };

  [[nodiscard]] std::size_t count() const;
  void drain_all();
  bool make_room(Context& context);
  std::optional<Place> take_overstayed(const Context& context);
  void serve(std::shared_ptr<StreamSocket> client, const Context& context);

  Flow<Bytes, Bytes> handler_;
  std::size_t limit_;
  Where where_;
  std::shared_ptr<Places> places_ = std::make_shared<Places>();
  std::uint64_t served_ = 0;
  bool is_drained_ = false;
  std::shared_ptr<StreamSocket> waiting_;  // the first beyond the limit, which shows that a place is wanted
  TimePoint next_look_ = TimePoint::min();
};

template <class Peer>
struct Serve : Stage<SocketConnection<Peer>, void> {
  static constexpr bool stateless = true;  // a client's run does not outlast its connection

  Serve(Flow<Bytes, Bytes> handler, std::size_t limit, Where where)
      : server(std::move(handler), limit, where) {}
  Server server;

  Ack push(SocketConnection<Peer> client, auto& next) {
    server.admit(std::move(client.socket_));
    return ready(next);
  }
  [[nodiscard]] bool holding() const { return server.busy(); }
  static std::size_t backlog() { return 0; }
  Ack ready(auto& next) { return server.advance(next.context()) ? Ack::more : Ack::pause; }
  void end(const std::exception_ptr& /*cause*/) { server.cancel_all(); }
};

/// A sink that serves each connection.
template <class Peer>
auto serving(const char* name, Flow<Bytes, Bytes> handler, Count limit, Where where) {
  require(limit.value > 0, "a server needs max_connections of at least 1");
  const Blueprint stage{
      stage_part<true, true, Fixed<Serve<Peer>>>({name, where}, std::move(handler), limit.value, where)};
  return stage | Blueprint{ResultPart{}};
}

}  // namespace penstock::detail
