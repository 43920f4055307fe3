#pragma once

#include <penstock/flow/identity.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/io/tcp.hpp>
#include <support/byte_streams.hpp>

#include <gmock/gmock.h>

#include "plain_socket.hpp"

namespace penstock::socket_fixture {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

inline const ByteFlow echo = flow::identity();

inline ByteFlow to(int port, const tcp::ConnectOptions& options = {}) {
  return tcp::connect("127.0.0.1", port, options);
}

template <class AnyRuntime>
class SocketTest : public testing::Test {
 protected:
  ~SocketTest() override { rt.shutdown(0s); }

  int serve(const ByteFlow& handler, const tcp::ServerOptions& options = {}) {
    const auto [bound, done] = tcp::serve(handler, options).run(rt);
    server = done;
    return bound.get().port;
  }

  /// A port, and its first client.
  std::pair<int, Future<tcp::Connection>> listen(const tcp::ServerOptions& options = {}) {
    const auto [bound, client] = (tcp::bind(options) | sink::first()).run(rt);
    return {bound.get().port, client};
  }

  /// A client that the test drives by hand.
  struct Client {
    SourceProbe<Bytes> in;
    SinkProbe<Bytes> out;
    void echoes(const char* text) {
      in.send(Bytes{text});
      out.expect(Bytes{text});
    }
  };
  Client client(const ByteFlow& connection) {
    SourceProbe<Bytes> in;
    auto out = testkit::probe(rt, in.source() | connection);
    out.request(1000);
    return {in, out};
  }

  bool logs(const std::string& text) {
    return eventually([&] { return log.text().find(text) != std::string::npos; });
  }

  CapturedLog log;
  AnyRuntime rt;
  std::optional<Future<void>> server;
};

struct TwoThreads : Runtime {
  TwoThreads() : Runtime({.threads = 2}) {}
};

using OnRealTime = SocketTest<TwoThreads>;
using OnVirtualTime = SocketTest<testkit::VirtualRuntime>;

/// A handler that echoes, but after the chunk "stall" neither emits nor asks for more.
inline const ByteFlow stalling = flow::flat_map_concat([](const Bytes& chunk) {
  return chunk == "stall" ? Source<Bytes>{source::never<Bytes>()} : Source<Bytes>{source::single(chunk)};
});

}  // namespace penstock::socket_fixture
