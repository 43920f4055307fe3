// Intermediate authorities, reloading, and TLS on a slow link. Who is admitted is in admission_test.cpp.
#include "certificates.hpp"
#include "nodes.hpp"
#include "proxy.hpp"

namespace penstock::remote::tls_test {
namespace {

class RemoteTls : public RemoteTest {
 protected:
  /// Whether a new node with these certificates can call `server`.
  bool gets_through(const Tls& tls, const Node& server) {
    const Node caller{rt, {.tls = tls}};
    return !caller.list(server.address()).error();
  }

  const Certificates ours;
};

TEST_F(RemoteTls, AnIntermediateAuthorityAdmitsOnlyItsOwn) {
  ours.issue_intermediate("team");
  ours.issue_intermediate("sibling");
  ours.issue("team-server", "IP:127.0.0.1", "team");
  ours.issue("team-client", "DNS:client.pen.test", "team");
  ours.issue("cousin", "DNS:client.pen.test,IP:127.0.0.1", "sibling");
  ours.add_chain("cousin", "sibling");
  ours.add_chain("cousin", "ca");
  const auto under_team = [&](const std::string& file) {
    Tls tls = ours.tls(file);
    tls.authority = ours.folder() + "team.pem";
    return tls;
  };
  const Node server{rt, {.port = 0, .tls = under_team("team-server")}};
  EXPECT_TRUE(gets_through(under_team("team-client"), server));
  EXPECT_FALSE(gets_through(under_team("cousin"), server));
  EXPECT_FALSE(gets_through(under_team("client"), server));  // which the root itself has signed

  const Node cousin{rt, {.port = 0, .tls = ours.tls("cousin")}};
  EXPECT_TRUE(gets_through(ours.tls("client"), cousin));
  EXPECT_FALSE(gets_through(under_team("client"), cousin));
}

TEST_F(RemoteTls, ReloadingClientsCutsOffJustThoseThatAreRemoved) {
  ours.issue("other", "DNS:other.test");
  ours.issue("new", "DNS:new.test");
  Tls tls = ours.tls("server");
  Node server{rt, {.port = 0, .tls = tls}};
  offer_samples(server);
  const Node staying{rt, {.tls = ours.tls("client")}};
  const Node leaving{rt, {.tls = ours.tls("other")}};
  const auto kept = start(rt, staying.source<int>(server.address(), "idle"));
  const auto cut = start(rt, leaving.source<int>(server.address(), "idle"));
  const Source<int> count = staying.source<int>(server.address(), "running");
  ASSERT_TRUE(comes_true([&] { return collect(count) == Ints{2}; }));
  EXPECT_FALSE(gets_through(ours.tls("new"), server));

  tls.clients = {"client.pen.test", "new.test"};
  server.reload(tls);
  EXPECT_THAT(failure<PeerLost>(cut), HasSubstr("closed"));
  EXPECT_TRUE(comes_true([&] { return collect(count) == Ints{1}; }));
  EXPECT_THAT(log.text(), HasSubstr("after a reload, its certificate is refused: hostname mismatch"));
  EXPECT_FALSE(gets_through(ours.tls("other"), server));
  EXPECT_TRUE(gets_through(ours.tls("new"), server));
  EXPECT_FALSE(kept.ready());
  kept.cancel();
}

TEST_F(RemoteTls, ReloadingReplacesTheCertificateAndTheAuthority) {
  const Certificates next;
  Node server{rt, {.port = 0, .tls = ours.tls("server")}};
  offer_samples(server);
  Node caller{rt, {.tls = ours.tls("client")}};
  const auto old = under_way(caller.source<int>(server.address(), "endless"));

  caller.reload(next.tls("client"));
  EXPECT_THAT(failure<PeerLost>(old), HasSubstr("after a reload, its certificate is refused"));
  server.reload(next.tls("server"));
  EXPECT_FALSE(caller.list(server.address()).error());
  EXPECT_FALSE(gets_through(ours.tls("client"), server));
}

TEST_F(RemoteTls, AReloadThatFailsChangesNothing) {
  Node server{rt, {.port = 0, .tls = ours.tls("server")}};
  Tls half_written = ours.tls("server");
  half_written.key = ours.tls("client").key;
  Tls nobody = ours.tls("server");
  nobody.clients.clear();
  EXPECT_THAT(thrown_by([&] { server.reload(half_written); }), HasSubstr("cannot use the key"));
  EXPECT_THAT(thrown_by([&] { server.reload(nobody); }), HasSubstr("must name its `clients`"));
  EXPECT_TRUE(gets_through(ours.tls("client"), server));
  EXPECT_THAT(thrown_by([&] { client.reload(ours.tls("client")); }),
              HasSubstr("made without the option `tls`"));
}

TEST_F(RemoteTls, ALinkThatIsSlowButMovingIsNotSilent) {
  Node server{rt, {.port = 0, .tls = ours.tls("server")}};
  const std::string text(15'000, 'x');  // one record, which takes the proxy about twice the deadline
  server.offer("text", source::single(text));
  const Proxy proxy{port_of(server.address()), {.piece = 100, .delay = 10ms}};
  const Node hasty{rt, {.tls = ours.tls("client"), .deadlines = {.connect = 20s, .silence = short_deadline}}};
  EXPECT_EQ((hasty.source<std::string>(proxy.address(), "text") | sink::first()).run(rt).get(), text);
}

}  // namespace
}  // namespace penstock::remote::tls_test
