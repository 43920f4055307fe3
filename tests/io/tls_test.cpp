#include <penstock/format/framing.hpp>

#include "../devices/child.hpp"
#include "../remote/certificates.hpp"
#include "socket_fixture.hpp"

namespace penstock::tls_test {
namespace {

using namespace socket_fixture;

class Tls : public OnRealTime {
 protected:
  [[nodiscard]] std::string file(const std::string& name) const { return certificates.folder() + name; }

  [[nodiscard]] tls::ServerOptions server_as(const std::string& name) const {
    return {.certificate = file(name + ".pem"), .key = file(name + ".key")};
  }
  [[nodiscard]] tls::ClientOptions client_as(const std::string& name) const {
    return {.authority = file("ca.pem"), .certificate = file(name + ".pem"), .key = file(name + ".key")};
  }

  /// What an echo server gives for "hi".
  std::string call(int port, const tls::ClientOptions& options, const char* host = "127.0.0.1") {
    return joined(
        outcome(rt, chunks({"hi"}) | ByteFlow{tcp::connect(host, port, {.tls = tls::client(options)})}));
  }

  /// The port in a program's first line that has `mark`.
  static int port_after(const Child& program, const std::string& mark) {
    program.read_through(mark);
    const std::string line = program.read_line();
    return std::stoi(line.substr(line.rfind(':') + 1));
  }

  const remote::Certificates certificates;
  const tls::ClientOptions trusting{.authority = file("ca.pem")};
  const tcp::ConnectOptions secure_client{.tls = tls::client(trusting)};
  const tcp::ServerOptions secure_server{.tls = tls::server(server_as("server"))};
};

TEST_F(Tls, EchoesMoreThanTheSocketsHold) {
  const std::string data = noise(1'000'000);
  const Texts back =
      outcome(rt, repeat(cut(data, 300'001), 12) | to(serve(echo, secure_server), secure_client));
  EXPECT_TRUE(joined(back) == joined(Texts(12, data)));
  for (const std::string& chunk : back) ASSERT_LE(chunk.size(), 65'536);
  EXPECT_EQ(log.text(), "");
}

TEST_F(Tls, AClientChecksTheAuthorityAndTheName) {
  certificates.issue("named", "DNS:localhost");
  const int port = serve(echo, {.tls = tls::server(server_as("named"))});
  const std::string refused = "fails: the TLS handshake with 127.0.0.1:" + std::to_string(port) +
                              " failed: its certificate is refused: ";
  EXPECT_EQ(
      call(port, {.server_name = "localhost"}),
      refused +
          "unable to get local issuer certificate (to trust it, give the root of its chain as `authority`)");
  EXPECT_EQ(call(port, trusting),
            refused + "IP address mismatch (its subjectAltName must have the host, or the `server_name`)");
  EXPECT_THAT(call(port, {.authority = file("ca.pem"), .server_name = "other.test"}),
              HasSubstr("hostname mismatch"));
  EXPECT_THAT(call(port, {.authority = file("ca.pem"), .server_name = ".test"}), HasSubstr("whole name"));
  EXPECT_EQ(call(port, trusting, "localhost"), "hi");
  EXPECT_EQ(call(port, {.authority = file("ca.pem"), .server_name = "localhost"}), "hi");
  EXPECT_EQ(call(port, {.insecure = true}), "hi");
}

TEST_F(Tls, AClientTrustsWhatTheSystemDoesUnlessItIsGivenAnAuthority) {
  const int port = serve(echo, secure_server);
  const remote::Certificates others;
  ::setenv("SSL_CERT_FILE", file("ca.pem").c_str(), 1);
  EXPECT_EQ(call(port, {}), "hi");
  EXPECT_THAT(call(port, {.authority = others.folder() + "ca.pem"}), HasSubstr("its certificate is refused"));
  ::unsetenv("SSL_CERT_FILE");
}

TEST_F(Tls, AServerWithAnAuthorityAdmitsOnlyItsClients) {
  certificates.issue("intruder", "DNS:intruder.test");
  tls::ServerOptions options = server_as("server");
  options.authority = file("ca.pem");
  const int any_name = serve(echo, {.tls = tls::server(options)});
  options.clients = {"client.pen.test"};
  const int one_name = serve(echo, {.tls = tls::server(options)});

  const remote::Certificates others;
  const tls::ClientOptions foreign{file("ca.pem"), others.folder() + "client.pem",
                                   others.folder() + "client.key"};
  EXPECT_THAT(call(any_name, trusting), HasSubstr("alert certificate required"));
  EXPECT_THAT(call(any_name, foreign), HasSubstr("alert"));
  EXPECT_EQ(call(any_name, client_as("intruder")), "hi");
  EXPECT_THAT(call(one_name, client_as("intruder")), HasSubstr("alert"));
  EXPECT_TRUE(logs("hostname mismatch (its subjectAltName must have a name in `clients`)"));
  EXPECT_EQ(call(one_name, client_as("client")), "hi");
}

TEST_F(Tls, APeerWithoutTlsIsNamedAsTheCause) {
  const ByteFlow greeter = flow::map([](const Bytes&) { return Bytes{"220 ready\r\n"}; });
  EXPECT_THAT(call(serve(greeter), trusting), EndsWith("(does it speak TLS on this port?)"));
  const int port = serve(echo, secure_server);
  EXPECT_THAT(outcome(rt, chunks({"plain words\n"}) | to(port)).back(), HasSubstr("fails: "));
  EXPECT_TRUE(logs("(does it speak TLS on this port?)"));
  EXPECT_EQ(call(port, trusting), "hi");
}

TEST_F(Tls, AHandshakeThatIsNotAnsweredTimesOutAndFreesItsPlace) {
  const auto [mute, accepted] = listen();
  EXPECT_THAT(outcome(rt, chunks({}) | to(mute, {.connect_timeout = 50ms, .tls = secure_client.tls})),
              ElementsAre(EndsWith("Connection timed out")));

  const int port = serve(echo, {.max_connections = 1, .peer_timeout = 2s, .tls = secure_server.tls});
  const PlainSocket silent;
  silent.connect(port);
  EXPECT_EQ(call(port, trusting), "hi");
  EXPECT_TRUE(logs(" failed: Connection timed out")) << log.text();
}

TEST_F(Tls, ShutdownDoesNotWaitForAHandshake) {
  const int port = serve(echo, secure_server);
  const PlainSocket silent;
  silent.connect(port);
  EXPECT_EQ(call(port, trusting), "hi");
  EXPECT_TRUE(rt.shutdown(30s));
}

TEST_F(Tls, EitherDirectionAloneShakesHandsAndEndsCleanly) {
  const auto [reading, first] = listen(secure_server);
  const auto uploaded = (chunks({"up"}) | to(reading, secure_client) | sink::ignore()).run(rt);
  auto received = testkit::probe(rt, Source<Bytes>{first.get().source()});
  received.request(2).expect(Bytes{"up"}).expect_complete();
  (chunks({}) | first.get().sink()).run(rt).get();
  EXPECT_FALSE(uploaded.error());

  const auto [writing, second] = listen(secure_server);
  Client listener = client(to(writing, secure_client));
  EXPECT_EQ((chunks({"down"}) | second.get().sink()).run(rt).get(), 4);
  listener.out.expect(Bytes{"down"});
  listener.in.complete();
  listener.out.expect_complete();
}

TEST_F(Tls, WithoutHalfCloseTheEndIsStillSigned) {
  const auto [port, accepted] = listen(secure_server);
  const auto done =
      (chunks({"up"}) | to(port, {.half_close = false, .tls = secure_client.tls}) | sink::ignore()).run(rt);
  auto received = testkit::probe(rt, Source<Bytes>{accepted.get().source()});
  received.request(2).expect(Bytes{"up"});
  (chunks({}) | accepted.get().sink()).run(rt).get();
  EXPECT_FALSE(done.error());
  received.expect_complete();
}

TEST_F(Tls, AClientThatLeavesBeforeTheServersCloseNotifyIsNoFailure) {
  const auto [port, accepted] = listen(secure_server);
  const auto reply = (chunks({"request"}) | to(port, secure_client) | sink::first()).run(rt);
  EXPECT_EQ(joined(outcome(rt, accepted.get().source())), "request");
  SourceProbe<Bytes> answer;
  const auto sent = (answer.source() | accepted.get().sink()).run(rt);
  answer.send(Bytes{"reply"});
  EXPECT_EQ(reply.get(), "reply");
  answer.complete();
  EXPECT_EQ(sent.get(), 5);
}

TEST_F(Tls, ACutUploadFailsAtThePeerAndAnEarlyReplyIsNotLost) {
  const auto [port, accepted] = listen(secure_server);
  Client uploader = client(to(port, secure_client));
  auto received = testkit::probe(rt, Source<Bytes>{accepted.get().source()});
  received.request(2);
  uploader.in.send(Bytes{"half"});
  received.expect(Bytes{"half"});
  uploader.out.cancel();
  received.expect_failure<IoError>();

  const int refusing =
      serve(flow::take(1) | flow::map([](const Bytes&) { return Bytes{"too large"}; }), secure_server);
  EXPECT_THAT(outcome(rt, repeat(chunks({noise(65'536)})) | to(refusing, secure_client)),
              ElementsAre("too large", HasSubstr("fails: ")));
}

TEST_F(Tls, AClientTalksToOpensslsServerInEachVersion) {
  for (const char* version : {"-tls1_2", "-tls1_3"}) {
    const Child reverser{{"/usr/bin/env", "openssl", "s_server", "-accept", "127.0.0.1:0", "-rev", version,
                          "-cert", file("server.pem"), "-key", file("server.key"), "-CAfile", file("ca.pem"),
                          "-Verify", "1", "-verify_return_error"}};
    const ByteFlow connection = to(port_after(reverser, "ACCEPT"), {.tls = tls::client(client_as("client"))});
    EXPECT_EQ(outcome(rt, chunks({"penstock\n", "weir\n", "CLOSE\n"}) | connection | framing::lines() |
                              flow::take(2)),
              (Texts{"kcotsnep", "riew"}))
        << version;
  }
}

TEST_F(Tls, AServerThatClosesWithoutSayingSoIsAnErrorUnlessAllowed) {
  for (const bool required : {true, false}) {
    Child openssl{{"/usr/bin/env", "openssl", "s_server", "-accept", "127.0.0.1:0", "-rev", "-cert",
                   file("server.pem"), "-key", file("server.key")}};
    const tls::Client settings = tls::client({.authority = file("ca.pem"), .require_close_notify = required});
    Client caller = client(to(port_after(openssl, "ACCEPT"), {.half_close = false, .tls = settings}));
    caller.in.send(Bytes{"ab\n"});
    caller.out.expect(Bytes{"ba\n"});
    openssl.signal(SIGKILL);
    required ? caller.out.expect_failure<IoError>("without the close_notify") : caller.out.expect_complete();
  }
}

TEST_F(Tls, AServerTalksToOpensslsClientInEachVersion) {
  const std::string address = "127.0.0.1:" + std::to_string(serve(echo, secure_server));
  const auto openssl = [&](const char* version) {
    return Child{{"/usr/bin/env", "openssl", "s_client", "-connect", address, version, "-CAfile",
                  file("ca.pem"), "-verify_ip", "127.0.0.1", "-verify_return_error", "-brief"}};
  };
  for (const std::string version : {"2", "3"}) {
    Child caller = openssl(("-tls1_" + version).c_str());
    ASSERT_TRUE(caller.send('~'));
    EXPECT_THAT(caller.read_through("~"), testing::AllOf(HasSubstr("TLSv1." + version), EndsWith("~")));
    EXPECT_EQ(caller.finish(), "DONE\n");
  }
  EXPECT_TRUE(eventually([&] { return rt.runs().size() == 1; }));
  EXPECT_EQ(log.text(), "");
}

TEST_F(Tls, ASocatClientGetsItsReplyAfterItsHalfClose) {
  const ByteFlow count =
      flow::fold(0UL, [](std::size_t sum, const Bytes& more) { return sum + more.size(); }) |
      flow::map([](std::size_t sum) { return Bytes{std::to_string(sum)}; });
  const std::string address = "127.0.0.1:" + std::to_string(serve(count, secure_server));
  Child socat{{"/usr/bin/env", "socat", "-t30", "-", "OPENSSL:" + address + ",cafile=" + file("ca.pem")}};
  ASSERT_TRUE(socat.send('a') && socat.send('b'));
  EXPECT_EQ(socat.finish(), "2");
}

TEST_F(Tls, RefusesFilesAndOptionsThatCannotWork) {
  const auto refusal = [](auto make) {
    try {
      make();
      return std::string{"none"};
    } catch (const std::exception& error) {
      return std::string{error.what()};
    }
  };
  EXPECT_THAT(refusal([&] { tls::server(server_as("missing")); }), HasSubstr("missing.pem\": No such file"));
  EXPECT_THAT(refusal([&] {
                tls::server({file("server.pem"), file("client.key")});
              }),
              HasSubstr("key values mismatch"));
  EXPECT_THAT(refusal([&] { tls::client({.authority = file("ca.key")}); }),
              HasSubstr("cannot use the authority"));
  EXPECT_THROW(tls::server({}), std::invalid_argument);
  EXPECT_THROW(tls::server({file("server.pem"), file("server.key"), "", {"client.pen.test"}}),
               std::invalid_argument);
  EXPECT_THROW(tls::client({.certificate = file("client.pem")}), std::invalid_argument);
  EXPECT_THROW(tls::client({.authority = file("ca.pem"), .insecure = true}), std::invalid_argument);
}

}  // namespace
}  // namespace penstock::tls_test
