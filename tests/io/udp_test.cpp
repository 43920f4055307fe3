#include <penstock/io/udp.hpp>

#include <filesystem>
#include <support/emulation.hpp>

#include "../devices/child.hpp"
#include "socket_fixture.hpp"

namespace penstock::udp_test {
namespace {

using namespace socket_fixture;

const auto payloads = flow::map([](udp::Datagram datagram) { return std::move(datagram.data); });

class Udp : public OnRealTime {
 protected:
  /// A port, and what it receives. Nothing has been requested yet.
  std::pair<udp::Binding, SinkProbe<Bytes>> receive(const udp::Options& options = {}) {
    const auto [bound, out] = (udp::receive(options) | payloads | testkit::sink_probe<Bytes>()).run(rt);
    return {bound.get(), out};
  }

  Future<std::uint64_t> send(const Source<Bytes>& data, const udp::Endpoint& peer,
                             const udp::SendOptions& options = {}) {
    return (data | udp::send(peer.host, peer.port, options)).run(rt);
  }

  Future<std::uint64_t> send_from(const udp::Socket& socket, std::vector<udp::Datagram> datagrams) {
    return (source::from(std::move(datagrams)) | socket.sink()).run(rt);
  }
};

TEST_F(Udp, EachElementIsOneDatagramFromEmptyToTheLargest) {
  auto [port, out] = receive();
  EXPECT_EQ(port.address().host, "127.0.0.1");
  const Texts texts{"a", "", noise(65'507), "b"};
  EXPECT_EQ(send(chunks(texts), {"localhost", port.address().port}).get(), 4);
  out.request(9).expect_all({texts.begin(), texts.end()}).expect_nothing();
  EXPECT_EQ(port.dropped(), 0);
  EXPECT_THAT(describe(send(chunks({noise(65'508)}), port.address()).error()),
              EndsWith("(a datagram holds at most 65,507): Message too long"));
}

TEST(Sockets, AreWatchedByAThreadForEachTwoWorkers) {
  const auto threads = [] {
    return std::ranges::distance(std::filesystem::directory_iterator{"/proc/self/task"});
  };
  Runtime rt{{.threads = 4}};
  const auto before = threads();
  std::vector<Future<void>> runs;
  for (int i = 0; i < 32; ++i) runs.push_back(udp::receive().to(sink::ignore(), keep::right).run(rt));
  EXPECT_TRUE(eventually([&] { return threads() == before + 2; }));
  for (const auto& run : runs) run.cancel();
  rt.wait();
}

TEST_F(Udp, WhatAStalledConsumerLosesIsCountedAtOnceAndAfterItsEnd) {
  SKIP_UNDER_QEMU("SO_MEMINFO");
  auto [port, out] = receive({.buffer = 20'000});
  EXPECT_EQ(send(repeat(chunks({"x"}), 1000), port.address()).get(), 1000);
  EXPECT_TRUE(eventually([&, bound = port] { return bound.dropped() > 500; }));
  out.request(1000);
  std::size_t received = 0;
  EXPECT_TRUE(eventually([&, bound = port, probe = out]() mutable {
    return (received += probe.received().size()) + bound.dropped() == 1000;
  }));
  EXPECT_TRUE(rt.shutdown(30s));
  out.expect_complete();
  EXPECT_EQ(port.dropped(), 1000 - received);
  EXPECT_NO_THROW(udp::open({.port = port.address().port}));
}

TEST_F(Udp, ShutdownEndsASourceThatIsNeverShortOfDatagrams) {
  const udp::Socket socket = udp::open();
  send_from(socket, std::vector(50, udp::Datagram{Bytes{"again"}, socket.address()})).get();
  const auto circling = (socket.source() | socket.sink()).run(rt);
  testkit::let_settle();
  EXPECT_TRUE(rt.shutdown(30s));
  EXPECT_FALSE(circling.error());
}

TEST_F(Udp, AServerRepliesToEachSenderFromItsOwnPort) {
  for (const char* host : {"127.0.0.1", "::1"}) {
    if (udp::receive({.host = host}).to(sink::first()).run(rt).error())
      GTEST_SKIP() << "there is no " << host;
    const udp::Socket mirror = udp::open({.host = host});
    (mirror.source() | mirror.sink()).run(rt);
    for (const char* text : {"one", "two"}) {
      const udp::Socket caller = udp::open({.host = host});
      send_from(caller, {{Bytes{text}, mirror.address()}});
      const udp::Datagram reply = (caller.source() | sink::first()).run(rt).get();
      EXPECT_EQ(reply.data, text);
      EXPECT_EQ(reply.peer, mirror.address());
    }
  }
}

TEST_F(Udp, APeerThatCannotBeReachedIsCountedAndStopsNothing) {
  const udp::Socket socket = udp::open();
  const udp::Datagram lost{Bytes{"lost"}, {"127.0.0.1", 0}};
  EXPECT_EQ(send_from(socket, {lost, lost, {Bytes{"kept"}, socket.address()}}).get(), 1);
  EXPECT_EQ(socket.unsent(), 2);
  EXPECT_EQ(
      log.text(),
      "cannot send 4 bytes to 127.0.0.1:0: Invalid argument; Socket::unsent counts this and any more\n");
  EXPECT_THAT(describe(send_from(socket, {{Bytes{}, {"a name", 1}}}).error()),
              HasSubstr("an address in digits"));
}

TEST_F(Udp, EveryMemberOfAGroupGetsItsDatagramsAndNoOthers) {
  SKIP_UNDER_QEMU("MCAST_JOIN_GROUP");
  auto [first, first_out] = receive({.host = "239.255.77.1", .interface = "lo"});
  const int port = first.address().port;
  auto [second, second_out] = receive({.host = "239.255.77.1", .port = port, .interface = "lo"});
  auto [other, other_out] = receive({.host = "239.255.77.2", .port = port, .interface = "lo"});
  send(chunks({"ours"}), first.address(), {.interface = "lo", .hops = 0}).get();
  send_from(udp::open({.interface = "lo", .hops = 0}), {{Bytes{"theirs"}, other.address()}}).get();
  for (auto out : {first_out, second_out}) out.request(2).expect(Bytes{"ours"}).expect_nothing();
  other_out.request(2).expect(Bytes{"theirs"}).expect_nothing();
}

TEST_F(Udp, ABroadcastNeedsItsOption) {
  auto [port, out] = receive({.host = "127.255.255.255"});
  EXPECT_THAT(describe(send(chunks({"no"}), port.address()).error()),
              HasSubstr("needs the option `broadcast`"));
  send(chunks({"yes"}), port.address(), {.broadcast = true}).get();
  out.request(1).expect(Bytes{"yes"});
}

TEST_F(Udp, SocatGetsRepliesFromAPortAndFromAGroup) {
  SKIP_UNDER_QEMU("MCAST_JOIN_GROUP");
  const auto next_letter = flow::map([](const udp::Datagram& in) {
    return udp::Datagram{Bytes{std::string(1, static_cast<char>(in.data.view().at(0) + 1))}, in.peer};
  });
  for (const char* host : {"127.0.0.1", "239.255.77.3"}) {
    const udp::Socket socket = udp::open({.host = host, .interface = "lo"});
    (socket.source() | next_letter | socket.sink()).run(rt);
    const Child socat{{"/usr/bin/env", "socat", "-",
                       "UDP4-DATAGRAM:" + socket.address().text() +
                           ",bind=127.0.0.1,ip-multicast-if=127.0.0.1,ip-multicast-ttl=0"}};
    ASSERT_TRUE(socat.send('~' - 1));
    EXPECT_EQ(socat.read_through("~"), "~") << host;
  }
}

TEST_F(Udp, AFailureUpstreamReachesTheSinksFuture) {
  const udp::Socket receiver = udp::open();
  EXPECT_THROW(send(source::failed<Bytes>(Boom{}), receiver.address()).get(), Boom);
  EXPECT_EQ(send(chunks({}), receiver.address()).get(), 0);
}

TEST_F(Udp, RefusesBadOptionsAndAPortThatIsTaken) {
  const udp::Socket taken = udp::open();
  const auto [bound, done] = (udp::receive({.port = taken.address().port}) | sink::ignore()).run(rt);
  EXPECT_EQ(describe(bound.error()),
            "cannot receive on " + taken.address().text() + ": Address already in use");
  EXPECT_TRUE(holds<IoError>(done.error()));
  EXPECT_THROW(udp::open({.interface = "no such"}), IoError);
  for (const udp::Options& bad :
       {udp::Options{.host = "a name"}, {.port = 65'536}, {.buffer = 0}, {.hops = 256}}) {
    EXPECT_THROW(udp::receive(bad), std::invalid_argument);
  }
  EXPECT_THROW(udp::send("127.0.0.1", 0), std::invalid_argument);
}

}  // namespace
}  // namespace penstock::udp_test
