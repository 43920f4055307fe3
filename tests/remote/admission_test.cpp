// Who and what a node refuses, and that its other connections go on.
#include <penstock/remote/detail/middleman.hpp>

#include <openssl/err.h>

#include "basp.hpp"
#include "certificates.hpp"
#include "nodes.hpp"
#include "proxy.hpp"

namespace penstock::remote::admission_test {
namespace {

using RemoteAdmission = RemoteTest;

const detail::Dialect& dialect() { return detail::Middleman::dialect(); }

std::string frame(std::uint64_t to, const detail::Frame& content) {
  return basp::Header{.to = to}.with(basp::payload(detail::encode_frame(content), dialect()));
}

std::uint64_t number_in(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | std::uint8_t(byte);
  return number;
}

/// Reads messages up to one with this operation, and returns its header and payload.
std::string next_message(const PlainSocket& socket, char operation) {
  for (;;) {
    std::string message = socket.receive(32, MSG_WAITALL);
    message += socket.receive(number_in(message.substr(4, 4)), MSG_WAITALL);
    if (message[0] == operation) return message;
  }
}

/// The actor that a server's handshake names.
std::uint64_t published_actor(const PlainSocket& socket) {
  const std::string handshake = next_message(socket, 0);
  return number_in(handshake.substr(handshake.size() - 9, 8));
}

struct BadInput {
  const char* cause;
  std::string bytes;
};

std::vector<BadInput> bad_inputs(std::uint64_t actor) {
  using namespace detail;
  const std::string shaken = basp::client_handshake(dialect());
  const std::string greeted = shaken + frame(actor, {0, basp::hello});
  const std::string opened = greeted + frame(actor, {1, Open{"double", "flow(): i32 -> i32"}});
  const std::string ping = basp::payload(encode_frame({0, Ping{}}), dialect());
  std::string other_type = ping;
  ++other_type[dialect().one_string.size() - 1];
  return {
      {"does not greet as", std::string(64, 'x')},
      {"does not greet as", frame(actor, {0, basp::hello})},
      {"and the limit is 4194304", shaken + basp::Header{.to = actor}.announcing(512 << 20)},
      {"not offered", shaken + basp::Header{.flags = 1, .to = actor}.with(ping)},  // as to a server by name
      {"not offered", shaken + basp::Header{.to = actor - 1}.with(ping)},
      {"not offered", shaken + basp::Header{.operation = 3, .to = actor}.with(ping)},  // to be passed on
      {"not offered", greeted + basp::Header{.from = 8, .to = actor}.with(ping)},
      {"not a frame", shaken + basp::Header{.to = actor}.with(other_type)},
      {"too short", shaken + basp::Header{.to = actor}.with(basp::payload("x", dialect()))},
      {"did not greet", shaken + basp::Header{.to = actor}.with(ping)},
      {"out of turn", opened + frame(actor, {1, Open{}})},
      {"ticket is too long", opened + frame(actor, {1, Ticket{std::string(5000, 'x')}})},
      {"without credit", opened + frame(actor, {1, Data{Bytes{"1234"}, 1}})},
      {"speaks version 9 of the protocol, and this node version 4",
       shaken + frame(actor, {0, Hello{.version = 9}}) + basp::Header{.to = actor}.with(ping)},
  };
}

TEST_F(RemoteAdmission, BadInputClosesItsConnectionAndNoOther) {
  Node server{rt, {.port = 0}};
  offer_samples(server);
  const PeerProcess peer;
  for (const std::string& address : {server.address(), peer.address()}) {
    const auto bystander = start(rt, client.source<int>(address, "idle"));
    ASSERT_TRUE(comes_true([&] { return running(address) == 1; }));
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
  newer.send(basp::server_handshake(7, dialect()));
  const std::uint64_t caller = number_in(next_message(newer, 2).substr(16, 8));
  newer.send(frame(caller, {0, detail::Hello{.version = 1}}));
  EXPECT_THAT(failure<PeerLost>(mismatched),
              HasSubstr("speaks version 1 of the protocol, and this node version 4"));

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
  const auto admitting = [&](const char* name) {
    Tls tls = certificates.tls("server");
    tls.clients.emplace_back(name);
    return NodeOptions{.port = 0, .tls = tls};
  };
  Tls no_authority = certificates.tls("server");
  no_authority.authority = no_authority.key;
  const std::vector<std::pair<NodeOptions, const char*>> cases{
      {{.port = port_of(taken.address())}, "cannot listen on 127.0.0.1:"},
      {{.port = 65536}, "a port is from"},
      {{.tls = certificates.tls("missing")}, "cannot use the certificate"},
      {{.tls = wrong_key}, "cannot use the key"},
      {{.tls = no_authority}, "cannot use the authority"},
      {{.port = 0, .tls = nobody}, "must name its `clients`"},
      {admitting(""), "takes whole DNS names"},
      {admitting(".test"), "takes whole DNS names, and \".test\" is not one"},
      {admitting("127.0.0.1"), "takes whole DNS names"}};
  for (const auto& one : cases) {
    EXPECT_THAT(thrown_by([&] { Node{rt, one.first}; }), HasSubstr(one.second));
    EXPECT_EQ(ERR_peek_error(), 0U) << one.second;
  }
  EXPECT_THAT(thrown_by([&] { (void)client.address(); }), HasSubstr("does not listen"));
}

TEST_F(RemoteAdmission, TlsChecksTheAuthorityAndBothNames) {
  const Certificates ours;
  const Certificates theirs;
  ours.issue("intruder", "DNS:intruder.test");
  ours.issue("wildcard", "'DNS:*.pen.test'");
  ours.issue("client.pen.test", "email:a@pen.test");  // the name is only in its subject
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
  EXPECT_THAT(refusal(ours.tls("wildcard"), peer.address()), turned_away);
  EXPECT_THAT(refusal(ours.tls("client.pen.test"), peer.address()), turned_away);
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

/// An address of this machine's loopback that a node does not take for one.
const std::string disguised_loopback = "::ffff:127.0.0.1";

TEST_F(RemoteAdmission, OtherAddressesThanLoopbackNeedTlsOrInsecure) {
  const std::string why =
      disguised_loopback + " is not loopback, so it needs the option `tls`, or else `insecure`";
  EXPECT_EQ(thrown_by([&] { Node{rt, {.host = disguised_loopback, .port = 0}}; }), why);
  const Node server{rt, {.port = 0}};
  const std::string address = '[' + disguised_loopback + "]:" + std::to_string(port_of(server.address()));
  EXPECT_EQ(failure<PeerLost>(client.list(address)), "lost " + address + ": " + why);
}

class RemoteIpv6 : public RemoteTest {
 protected:
  void SetUp() override {
    if (!PlainSocket::has_ipv6_loopback()) GTEST_SKIP() << "this machine has no ::1";
  }

  void expect_to_talk(const NodeOptions& listening, const NodeOptions& calling) {
    Node server{rt, listening};
    offer_samples(server);
    EXPECT_THAT(server.address(), testing::StartsWith('[' + listening.host + "]:"));
    const Node caller{rt, calling};
    EXPECT_EQ(collect(range(0, 9) | caller.flow<int, int>(server.address(), "double")), numbers(0, 18, 2));
  }
};

TEST_F(RemoteIpv6, LoopbackNeedsNoOption) { expect_to_talk({.host = "::1", .port = 0}, {}); }

TEST_F(RemoteIpv6, InsecureAllowsAnyAddress) {
  expect_to_talk({.host = disguised_loopback, .port = 0, .insecure = true}, {.insecure = true});
}

TEST_F(RemoteIpv6, TlsChecksTheAddressEvenIfInsecure) {
  const Certificates ours;
  ours.issue("six", "IP:::1");
  const NodeOptions calling{.tls = ours.tls("client"), .insecure = true};
  expect_to_talk({.host = "::1", .port = 0, .tls = ours.tls("six")}, calling);

  const Node misnamed{rt, {.host = "::1", .port = 0, .tls = ours.tls("server")}};
  const Node caller{rt, calling};
  EXPECT_THAT(failure<PeerLost>(caller.list(misnamed.address())), HasSubstr("IP address mismatch"));
}

}  // namespace
}  // namespace penstock::remote::admission_test
