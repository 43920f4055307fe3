#include <penstock/flow/identity.hpp>
#include <penstock/io/tcp.hpp>

#include "io/plain_socket.hpp"
#include "service/fixture.hpp"

namespace penstock::server_test {
namespace {

using Servers = ServiceTest;

TEST_F(Servers, StopWhileAClientIsConnected) {
  const Promise<int> port;
  service.add("echo", [this, port] {
    const auto [bound, done] = tcp::serve(flow::identity()).run(rt);
    port.set(bound.get().port);
    return done;
  });
  start();
  const PlainSocket client;
  client.connect(port.future().get());
  client.send("x");
  EXPECT_EQ(client.receive(1), "x");

  EXPECT_EQ(finish(), 0);
  EXPECT_EQ(log.text(), "");
}

}  // namespace
}  // namespace penstock::server_test
