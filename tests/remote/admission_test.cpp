// Who and what a node refuses, and that its other connections go on.
#include "basp.hpp"
#include "certificates.hpp"
#include "nodes.hpp"
#include "proxy.hpp"

namespace penstock::remote::admission_test {
namespace {

using RemoteAdmission = RemoteTest;

/// Reads a server's handshake, and returns the actor that it names.
std::uint64_t published_actor(const PlainSocket& socket) {
  std::uint64_t actor = 0;
  for (const char byte : socket.receive(83, MSG_WAITALL).substr(74, 8))
    actor = actor << 8 | std::uint8_t(byte);
  return actor;
}

struct BadInput {
  const char* cause;
  std::string bytes;
};

std::vector<BadInput> bad_inputs(std::uint64_t actor) {
  using namespace detail;
  const std::string shaken = basp::client_handshake();
  const std::string greeted = shaken + basp::frame(actor, {0, basp::hello});
  const std::string opened = greeted + basp::frame(actor, {1, Open{"double", "flow(): i32 -> i32"}});
  const std::string ping = basp::payload(encode_frame({0, Ping{}}));
  return {
      {"does not greet as", std::string(64, 'x')},
      {"does not greet as", basp::frame(actor, {0, basp::hello})},
      {"and the limit is 4194304", shaken + basp::Header{.to = actor}.announcing(512 << 20)},
      {"not offered", shaken + basp::Header{.flags = 1, .to = actor}.with(ping)},  // as to a server by name
      {"not offered", shaken + basp::Header{.to = actor - 1}.with(ping)},
      {"not offered", shaken + basp::Header{.operation = 3, .to = actor}.with(ping)},  // to be passed on
      {"not offered", greeted + basp::Header{.from = 8, .to = actor}.with(ping)},
      {"not a frame", shaken + basp::Header{.to = actor}.with(basp::payload("12345678", "@exit"))},
      {"too short", shaken + basp::Header{.to = actor}.with(basp::payload("x"))},
      {"did not greet", shaken + basp::Header{.to = actor}.with(ping)},
      {"out of turn", opened + basp::frame(actor, {1, Open{}})},
      {"without credit", opened + basp::frame(actor, {1, Data{Bytes{"1234"}, 1}})},
      {"speaks version 9 of the protocol, and this node version 1",
       shaken + basp::frame(actor, {0, Hello{.version = 9}}) + basp::Header{.to = actor}.with(ping)},
  };
}

TEST_F(RemoteAdmission, BadInputClosesItsConnectionAndNoOther) {
  Node server{rt, {.port = 0}};
  offer_samples(server);
  const PeerProcess peer;
  for (const std::string& address : {server.address(), peer.address()}) {
    const auto bystander = start(rt, client.source<int>(address, "idle"));
    for (const BadInput& input : bad_inputs(published_actor(PlainSocket::to(port_of(address))))) {
      const PlainSocket socket = PlainSocket::to(port_of(address));
      socket.send(input.bytes);
      socket.wait_until_closed();
      if (address == peer.address()) continue;
      const auto logged = [&] { return log.text().find(socket.address() + ": "); };
      ASSERT_TRUE(comes_true([&] { return logged() != std::string::npos; })) << input.cause;
      EXPECT_THAT(log.text().substr(logged()), HasSubstr(input.cause));
    }
    EXPECT_EQ(running(address), 1);
    EXPECT_FALSE(bystander.ready());
    bystander.cancel();
  }
}

TEST_F(RemoteAdmission, AClientNamesBothVersionsAndRefusesGarbage) {
  const PlainSocket listener = PlainSocket::listening();
  const auto mismatched = client.list(listener.address());
  const PlainSocket newer = listener.accept();
  newer.send(basp::server_handshake(7));
  // The client's two handshakes and its monitor message come before the header of its greeting.
  const std::string header = newer.receive(64 + 64 + 96 + 32, MSG_WAITALL).substr(224);
  newer.send(basp::frame(std::uint8_t(header.at(23)), {0, detail::Hello{.version = 2}}));
  EXPECT_THAT(failure<PeerLost>(mismatched),
              HasSubstr("speaks version 2 of the protocol, and this node version 1"));

  const auto garbled = client.list(listener.address());
  const PlainSocket stranger = listener.accept();
  stranger.send("HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n");
  EXPECT_THAT(failure<PeerLost>(garbled), HasSubstr("does not greet as a Penstock node"));
}

TEST_F(RemoteAdmission, ACallerThatSaysNothingIsDropped) {
  const Node server{rt, {.port = 0, .deadlines = {.connect = 50ms}}};
  PlainSocket::to(port_of(server.address())).wait_until_closed();
  EXPECT_TRUE(comes_true([&] { return log.text().find("no handshake within 50 ms") != std::string::npos; }));
}

TEST_F(RemoteAdmission, StreamsAndConnectionsHaveLimitsThatFreeUp) {
  Node server{rt, {.port = 0, .limits = {.streams = 1, .connections = 1}}};
  offer_samples(server);
  std::optional<Node> first{std::in_place, rt};
  const auto only = under_way(first->source<int>(server.address(), "endless"));
  EXPECT_THAT(failure<Refused>(first->list(server.address())), HasSubstr("limit of 1 streams"));
  EXPECT_THAT(failure<PeerLost>(client.list(server.address())), HasSubstr("limit of connections"));
  EXPECT_FALSE(only.ready());
  only.cancel();
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(comes_true([&] { return !first->list(server.address()).error(); }));
  first.reset();
  EXPECT_TRUE(comes_true([&] { return !client.list(server.address()).error(); }));
}

TEST_F(RemoteAdmission, BadOptionsAreRefusedAtOnce) {
  const Node taken{rt, {.port = 0}};
  const Certificates certificates;
  Tls nobody = certificates.tls("server");
  nobody.clients.clear();
  Tls wrong_key = certificates.tls("server");
  wrong_key.key = certificates.tls("client").key;
  const std::vector<std::pair<NodeOptions, const char*>> cases{
      {{.host = "0.0.0.0", .port = 0},
       "0.0.0.0 is not loopback, so it needs the option `tls`, or else `insecure`"},
      {{.port = port_of(taken.address())}, "cannot listen on 127.0.0.1:"},
      {{.port = 65536}, "a port is from"},
      {{.tls = certificates.tls("missing")}, "cannot use the certificate"},
      {{.tls = wrong_key}, "cannot use the key"},
      {{.port = 0, .tls = nobody}, "must name its `clients`"},
      {{.limits = {.frame = 1000}}, "from 128 KiB"},
      {{.limits = {.window_elements = 0}}, "a window is from"},
      {{.deadlines = {.silence = 0s}}, "a deadline is from"}};
  for (const auto& one : cases) EXPECT_THAT(thrown_by([&] { Node{rt, one.first}; }), HasSubstr(one.second));
  EXPECT_THAT(thrown_by([&] { (void)client.address(); }), HasSubstr("does not listen"));
}

TEST_F(RemoteAdmission, TlsChecksTheAuthorityAndBothNames) {
  const Certificates ours;
  const Certificates theirs;
  ours.issue("intruder", "DNS:intruder.test");
  const PeerProcess peer{0, ours.folder()};
  const Node trusted{rt, {.tls = ours.tls("client")}};
  const auto bystander = start(rt, trusted.source<int>(peer.address(), "idle"));
  const auto refusal = [&](std::optional<Tls> tls, const std::string& address) {
    const Node caller{rt, {.tls = std::move(tls)}};
    return failure<PeerLost>(caller.list(address));
  };

  Tls foreign = theirs.tls("client");
  EXPECT_THAT(refusal(foreign, peer.address()), HasSubstr("its certificate is refused"));
  foreign.authority = ours.tls("client").authority;
  const auto turned_away = testing::AnyOf(HasSubstr("alert"), HasSubstr("not trust this node"));
  EXPECT_THAT(refusal(foreign, peer.address()), turned_away);
  EXPECT_THAT(refusal(ours.tls("intruder"), peer.address()), turned_away);
  EXPECT_THAT(refusal(std::nullopt, peer.address()), HasSubstr("handshake"));
  EXPECT_THAT(refusal(ours.tls("client"), "localhost:" + std::to_string(peer.port())),
              HasSubstr("hostname mismatch"));
  const Node misnamed{rt, {.port = 0, .tls = ours.tls("intruder")}};
  EXPECT_THAT(refusal(ours.tls("client"), misnamed.address()), HasSubstr("IP address mismatch"));

  EXPECT_EQ(collect(range(0, 50'000) | trusted.flow<int, int>(peer.address(), "double")),
            numbers(0, 100'000, 2));
  EXPECT_FALSE(bystander.ready());
  bystander.cancel();
}

}  // namespace
}  // namespace penstock::remote::admission_test
