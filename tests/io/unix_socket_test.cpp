#include <penstock/flow/throttle.hpp>
#include <penstock/format/framing.hpp>
#include <penstock/io/detail/address.hpp>
#include <penstock/io/unix_socket.hpp>
#include <support/scratch.hpp>

#include "../devices/child.hpp"
#include "socket_fixture.hpp"

namespace penstock::unix_socket_test {
namespace {

using namespace socket_fixture;
using namespace std::string_literals;
namespace fs = std::filesystem;

template <class Base>
class AtAPath : public Base {
 protected:
  Future<void> serve_here(const ByteFlow& handler, const unix_socket::ServerOptions& options = {}) {
    return std::get<1>(unix_socket::serve(handler, path, options).run(this->rt));
  }
  ByteFlow connection(const unix_socket::ConnectOptions& options = {}) {
    return unix_socket::connect(path, options);
  }

  /// A socket that has the path, and does not listen yet.
  detail::Descriptor bind_plainly() {
    detail::SocketAddress address = detail::SocketAddress::of_path(path);
    detail::Descriptor socket = address.open_socket();
    EXPECT_TRUE(address.bind(socket.get()));
    return socket;
  }

  void send_and_close(const std::string& text) {
    const detail::SocketAddress address = detail::SocketAddress::of_path(path);
    const detail::Descriptor socket = address.open_socket();
    ASSERT_EQ(::connect(socket.get(), address.get(), address.length), 0);
    ASSERT_EQ(::send(socket.get(), text.data(), text.size(), 0), std::ssize(text));
  }

  Scratch scratch;
  std::string path = scratch / "s";
};

using UnixSocket = AtAPath<OnRealTime>;
using UnixSocketTimers = AtAPath<OnVirtualTime>;

TEST_F(UnixSocket, EchoesMoreThanTheSocketsHoldAtAPathOrAnAbstractName) {
  const std::string data = noise(2'000'000);
  for (const char* prefix : {"", "@"}) {
    path = prefix + (scratch / "s");
    serve_here(echo);
    EXPECT_TRUE(joined(outcome(rt, cut(data, 300'000) | connection())) == data) << path;
  }
  EXPECT_EQ(log.text(), "");
}

TEST_F(UnixSocket, BothEndsTalkToSocat) {
  const auto shout = flow::map([](std::string_view word) { return std::string{word} + '!'; });
  unix_socket::serve(shout, path).run(rt);
  Child caller{{"/usr/bin/env", "socat", "-t30", "-", "UNIX-CONNECT:" + path}};
  ASSERT_TRUE(caller.send('a'));
  EXPECT_EQ(caller.finish(), "a!");

  path = '@' + path;
  const Child listener{
      {"/usr/bin/env", "socat", "-d", "-d", "ABSTRACT-LISTEN:" + path.substr(1), "EXEC:cat"}};
  listener.read_through("listening");
  EXPECT_EQ(joined(outcome(rt, chunks({"ping"}) | connection())), "ping");
}

TEST_F(UnixSocket, AConnectionTellsWhoHasCalled) {
  const auto [bound, accepted] = (unix_socket::bind(path) | sink::first()).run(rt);
  EXPECT_EQ(bound.get(), path);
  const Client caller = client(connection());
  const unix_socket::Credentials peer = accepted.get().peer();
  EXPECT_EQ(std::tuple(peer.process, peer.user, peer.group),
            std::tuple(::getpid(), ::geteuid(), ::getegid()));
}

TEST_F(UnixSocket, ItsFileIsPrivateUnlessToldAndGoesWithTheServer) {
  const auto permissions_with = [&](const unix_socket::ServerOptions& options) {
    const Future<void> done = serve_here(echo, options);
    const fs::perms found = fs::status(path).permissions();
    done.cancel();
    done.wait();
    EXPECT_FALSE(fs::exists(path));
    return found;
  };
  EXPECT_EQ(permissions_with({}), fs::perms{0600});
  EXPECT_EQ(permissions_with({.permissions = fs::perms{0666}}), fs::perms{0666});
}

TEST_F(UnixSocket, ItReplacesTheFileOfADeadServerAndNoOther) {
  const std::string in_use = "cannot listen on " + path + ": Address already in use";
  scratch.write("s", "precious");
  EXPECT_EQ(describe(serve_here(echo).error()), in_use);
  EXPECT_EQ(scratch.read("s"), "precious");
  fs::remove(path);

  bind_plainly();
  const Future<void> first = serve_here(echo);
  EXPECT_EQ(describe(serve_here(echo).error()), in_use);
  EXPECT_EQ(outcome(rt, chunks({"a"}) | connection()), Texts{"a"});

  fs::remove(path);
  serve_here(echo);
  first.cancel();
  first.wait();
  EXPECT_EQ(outcome(rt, chunks({"b"}) | connection()), Texts{"b"});
}

TEST_F(UnixSocket, AClientWaitsWhileTheBacklogIsFull) {
  const detail::Descriptor listener = bind_plainly();
  ::listen(listener.get(), 0);
  send_and_close("fills it");
  EXPECT_EQ(outcome(rt, chunks({}) | connection({.connect_timeout = 30ms})),
            Texts{"fails: cannot connect to " + path + ": Connection timed out"});
  Client patient = client(connection());
  patient.out.expect_nothing();
  const detail::Descriptor first{::accept(listener.get(), nullptr, nullptr)};
  patient.in.send(Bytes{"x"});
  EXPECT_TRUE(
      eventually([&] { return detail::Descriptor{::accept(listener.get(), nullptr, nullptr)}.get() >= 0; }));
}

TEST_F(UnixSocket, AnEarlyReplyComesBeforeTheWritesError) {
  serve_here(flow::take(1) | flow::map([](const Bytes&) { return Bytes{"too large"}; }));
  EXPECT_THAT(outcome(rt, repeat(chunks({noise(65'536)})) | connection()),
              ElementsAre("too large", HasSubstr("fails: ")));
}

TEST_F(UnixSocketTimers, ASlowHandlerGetsAllOfAClientThatHasClosedWhileAnotherWaits) {
  int lines = 0;
  const auto count = flow::filter([&](const Bytes&) { return ++lines, false; });
  serve_here(framing::lines() | flow::throttle(1, 10s) | count, {.max_connections = 1});
  for (int i = 0; i < 2; ++i) send_and_close("a\nb\nc\nd\n");
  ASSERT_TRUE(eventually([&] { return lines > 0; }));
  rt.clock().advance(2min);
  EXPECT_EQ(lines, 8);
  EXPECT_EQ(log.text(), "");
}

TEST_F(UnixSocketTimers, AClientThatHasClosedGivesUpItsPlaceInTheEnd) {
  int taken = 0;
  serve_here(flow::map([&](Bytes chunk) { return ++taken, chunk; }) | stalling, {.max_connections = 1});
  for (int i = 0; i < 2; ++i) send_and_close("stall");
  ASSERT_TRUE(eventually([&] { return taken == 1; }));
  rt.clock().advance(59s);
  EXPECT_EQ(taken, 1);
  EXPECT_TRUE(eventually([&] { return rt.clock().advance(1s), taken == 2; }));
  EXPECT_TRUE(eventually([&] {
    return rt.clock().advance(1min), log.text().ends_with("taken nothing: Connection timed out\n");
  }));
}

TEST_F(UnixSocket, RefusesBadPathsAndNamesOneThatIsMissing) {
  EXPECT_NO_THROW(unix_socket::connect(std::string(107, 'x')));
  for (const std::string& bad : {""s, std::string(108, 'x'), "a\0b"s}) {
    EXPECT_THROW(unix_socket::connect(bad), std::invalid_argument);
    EXPECT_THROW(unix_socket::bind(bad), std::invalid_argument);
  }
  EXPECT_EQ(outcome(rt, chunks({}) | connection()),
            Texts{"fails: cannot connect to " + path + ": No such file or directory"});
}

}  // namespace
}  // namespace penstock::unix_socket_test
