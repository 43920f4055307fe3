// Each limit of docs/deployment.md, from both sides. Those of the windows are in streams_test.cpp.
#include <penstock/flow/grouped.hpp>
#include <penstock/flow/map_concat.hpp>

#include <list>

#include "nodes.hpp"
#include "proxy.hpp"

namespace penstock::remote::limits_test {
namespace {

using RemoteLimits = RemoteTest;

constexpr std::size_t gibibyte = 1 << 30;

TEST_F(RemoteLimits, EachOptionHasARange) {
  struct Edge {
    NodeOptions inside;
    NodeOptions outside;
    const char* complaint;
  };
  const auto limits = [](const Limits& inside, const Limits& outside, const char* complaint) {
    return Edge{{.limits = inside}, {.limits = outside}, complaint};
  };
  const auto deadlines = [](const Deadlines& inside, const Deadlines& outside) {
    return Edge{{.deadlines = inside}, {.deadlines = outside}, "a deadline is from 10 ms to a day"};
  };
  const std::vector<Edge> edges{
      {{.port = 0}, {.port = -1}, "a port is from 0 to 65535"},
      limits({.frame = 128 << 10}, {.frame = (128 << 10) - 1}, "from 128 KiB to 1 GiB"),
      limits({.frame = gibibyte}, {.frame = gibibyte + 1}, "from 128 KiB to 1 GiB"),
      limits({.streams = 1}, {.streams = 0}, "must allow a connection and a stream"),
      limits({.connections = 1}, {.connections = 0}, "must allow a connection and a stream"),
      limits({.window_elements = 1}, {.window_elements = 0}, "a window is from 1 to 2^30"),
      limits({.window_elements = gibibyte}, {.window_elements = gibibyte + 1}, "a window is from 1 to 2^30"),
      limits({.window_bytes = 1}, {.window_bytes = 0}, "a window is from 1 to 2^30"),
      limits({.window_bytes = gibibyte}, {.window_bytes = gibibyte + 1}, "a window is from 1 to 2^30"),
      deadlines({.connect = 10ms}, {.connect = 10ms - 1ns}),
      deadlines({.silence = 10ms}, {.silence = 10ms - 1ns}),
      deadlines({.connect = 24h}, {.connect = 24h + 1ns}),
      deadlines({.silence = 24h}, {.silence = 24h + 1ns})};
  for (const Edge& edge : edges) {
    EXPECT_THAT(thrown_by([&] { Node{rt, edge.outside}; }), HasSubstr(edge.complaint));
    NodeOptions options = edge.inside;
    options.port = 0;
    Node server{rt, options};
    if (std::min(options.deadlines.connect, options.deadlines.silence) < 1s)
      continue;  // too hasty to rely on
    offer_samples(server);
    EXPECT_EQ(collect(range(0, 50) | client.flow<int, int>(server.address(), "double")), numbers(0, 100, 2));
  }
}

TEST_F(RemoteLimits, TheLowerOfTwoFramesCountsEachWay) {
  constexpr int most = (128 << 10) - 16;  // less 3 bytes of its size and 13 of the frame's own
  const Limits narrow{.frame = 128 << 10};
  for (const bool narrow_server : {false, true}) {
    Node server{rt, {.port = 0, .limits = narrow_server ? narrow : Limits{}}};
    const Node caller{rt, {.limits = narrow_server ? Limits{} : narrow}};
    const auto text_of = flow::map([](int size) { return std::string(size, 'x'); });
    const auto size_of = flow::map([](const std::string& text) { return static_cast<int>(text.size()); });
    server.offer("text", Flow<int, std::string>{text_of});
    server.offer("size", Flow<std::string, int>{size_of});
    const Flow<int, int> there = text_of | caller.flow<std::string, int>(server.address(), "size");
    const Flow<int, int> back = caller.flow<int, std::string>(server.address(), "text") | size_of;
    const auto too_large = AllOf(HasSubstr("element of 131060 bytes"), HasSubstr("at most 131072"));

    EXPECT_THAT(failure<BufferOverflow>(start(rt, ints({most + 1}) | there)), too_large);
    EXPECT_THAT(failure<RemoteError>(start(rt, ints({most + 1}) | back)), too_large);
    EXPECT_EQ(collect(ints({most}) | there | back), Ints{most});
  }
}

TEST_F(RemoteLimits, ArgumentsMustFitInAFrame) {
  Node server{rt, {.port = 0, .limits = {.frame = 128 << 10}}};
  server.offer("size", [](const std::string& text) { return ints({static_cast<int>(text.size())}); });
  const auto sent = [&](int size) {
    return start(rt, client.source<int>(server.address(), "size", std::string(size, 'x')));
  };
  constexpr int most = (128 << 10) - 54;  // less the name, the signature and the rest of the request
  EXPECT_THAT(failure<BufferOverflow>(sent(most + 1)), HasSubstr("a request of 131073 bytes does not fit"));
  EXPECT_EQ(sent(most).get(), Ints{most});
}

TEST_F(RemoteLimits, AConnectionCarries16384Streams) {
  Node server{rt, {.port = 0}};
  offer_samples(server);
  const Source<int> idle = client.source<int>(server.address(), "idle");
  const Source<int> count = server.source<int>(server.address(), "running");
  EXPECT_EQ(collect(count), Ints{0});  // so that its handshake need not wait for all those below
  std::vector<Future<Ints>> streams;
  constexpr int step = 256;  // so that a slow machine keeps its deadlines
  for (int open = step; open <= 16384; open += step) {
    while (std::ssize(streams) < open) streams.push_back(start(rt, idle));
    ASSERT_TRUE(comes_true([&] { return collect(count) == Ints{open}; })) << open;
  }
  EXPECT_THAT(failure<Refused>(start(rt, idle)), HasSubstr("the limit of 16384 streams"));
  for (const auto& stream : streams) stream.cancel();
  rt.wait();
}

TEST_F(RemoteLimits, AStreamThatHasEndedLeavesItsPlaceAtOnce) {
  Node server{rt, {.port = 0, .limits = {.streams = 1}}};
  offer_samples(server);
  for (int i = 0; i < 100; ++i) {
    ASSERT_EQ(collect(client.source<int>(server.address(), "count", i, i + 1)), Ints{i});
    ASSERT_FALSE(client.list(server.address()).get().empty());
  }
}

TEST_F(RemoteLimits, ANodeAccepts256Connections) {
  const Node server{rt, {.port = 0, .deadlines = {.connect = 1min}}};
  std::list<PlainSocket> callers;
  const auto is_greeted = [&] {
    return !callers.emplace_back(PlainSocket::to(port_of(server.address()))).receive(1).empty();
  };
  for (int i = 0; i < 256; ++i) ASSERT_TRUE(is_greeted()) << i;
  EXPECT_FALSE(is_greeted());
  EXPECT_THAT(log.text(), HasSubstr("the limit of 256 connections is reached"));
}

TEST_F(RemoteLimits, AFailureBrings4096BytesOfItsMessage) {
  Node server{rt, {.port = 0}};
  server.offer("fail", [](int size) -> Source<int> { throw Error{std::string(size, 'x')}; });
  for (const int size : {4096, 4097}) {
    EXPECT_EQ(failure<RemoteError>(start(rt, client.source<int>(server.address(), "fail", size))),
              "failed on " + server.address() + ": " + std::string(4096, 'x'));
  }
}

TEST_F(RemoteLimits, TheOptionsOfASpreadHaveRanges) {
  Node worker{rt, {.port = 0}};
  offer_samples(worker);
  const auto doubled = [&](const SpreadOptions& options) {
    return collect(range(0, 9) | client.spread<int, int>(Workers{{worker.address()}}, "double", options));
  };
  EXPECT_EQ(doubled({.in_flight = 1}), numbers(0, 18, 2));
  EXPECT_EQ(doubled({.in_flight = 1 << 20, .patience = Duration::max()}), numbers(0, 18, 2));
  EXPECT_THAT(thrown_by([&] { doubled({.in_flight = 0}); }), HasSubstr("from 1 to 2^20"));
  EXPECT_THAT(thrown_by([&] { doubled({.in_flight = (1 << 20) + 1}); }), HasSubstr("from 1 to 2^20"));
  EXPECT_THAT(thrown_by([&] { doubled({.patience = 0s}); }), HasSubstr("must be positive"));
}

TEST_F(RemoteLimits, AWorkerHasJustItsElementsInFlight) {
  Node worker{rt, {.port = 0}};
  worker.offer("fours", Flow<int, int>{flow::grouped(4) | flow::map_concat(std::identity{})});
  const auto in_fours = [&](const SpreadOptions& options) {
    return start(rt, range(0, 8) | client.spread<int, int>(Workers{{worker.address()}}, "fours", options));
  };
  EXPECT_EQ(in_fours({.in_flight = 4}).get(), numbers(0, 8));
  EXPECT_THAT(failure<Error>(in_fours({.in_flight = 3, .patience = 200ms})),
              HasSubstr("no result in 200 ms"));
}

}  // namespace
}  // namespace penstock::remote::limits_test
