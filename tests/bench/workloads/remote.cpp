// Streams between two processes on loopback.
#include "remote.hpp"

#include <cmath>
#include <penstock/penstock.hpp>
#include <penstock/remote/detail/address.hpp>
#include <penstock/remote/node.hpp>

#include "remote/certificates.hpp"

namespace bench {
namespace {

using namespace penstock;

Sink<Bytes, Future<i64>> count_bytes() {
  return sink::fold(i64{0}, [](i64 bytes, const Bytes& block) { return bytes + std::ssize(block); });
}

/// A node in another process.
Server fork_node(const MaybeTls& tls) {
  return fork_server([&](const auto& listening) {
    Runtime own;
    remote::Node node{own, {.port = 0, .tls = tls}};
    node.offer("sum", Sink<i64, Future<i64>>{sink::fold(i64{0}, std::plus{})});
    node.offer("echo", Flow<i64, i64>{flow::identity()});
    node.offer("numbers", [](i64 count) { return source::iota<i64>(0, count); });
    node.offer("blocks", [block = Bytes{std::string(block_size, 'x')}](i64 count) {
      return source::repeat(block) | flow::take(count);
    });
    node.offer("count bytes", count_bytes());
    node.offer("resident", [] { return source::single(peer::resident_bytes()); });
    listening(remote::detail::Address::parse(node.address()).port);
    for (;;) ::pause();
  });
}

/// A node here, and one in another process.
struct Pair {
  explicit Pair(const MaybeTls& server_tls = {}, const MaybeTls& client_tls = {})
      : server(fork_node(server_tls)), client(rt, {.tls = client_tls}) {}

  Server server;
  std::string address = "127.0.0.1:" + std::to_string(server.port);
  Runtime rt;
  remote::Node client;
};

i64 sum_below(i64 count) { return count * (count - 1) / 2; }

void time_small(i64 count) {
  Pair pair;
  const auto stream = source::iota<i64>(0, count) | pair.client.sink<i64, i64>(pair.address, "sum");
  peer::time(count, "ns/element", [&] { return stream.run(pair.rt).get(); });
}

void time_blocks(const MaybeTls& server, const MaybeTls& client, i64 count) {
  Pair pair{server, client};
  const auto stream = pair.client.source<Bytes>(pair.address, "blocks", count) | count_bytes();
  peer::time(count, "ns/block", [&] { return stream.run(pair.rt).get(); });
}

/// From one process to a second, in a graph that a third runs.
void time_link(i64 count) {
  const std::string second = "127.0.0.1:" + std::to_string(fork_node({}).port);
  Pair pair;
  const auto stream = pair.client.source<Bytes>(pair.address, "blocks", count) |
                      pair.client.sink<Bytes, i64>(second, "count bytes");
  peer::time(count, "ns/block", [&] { return stream.run(pair.rt).get(); });
}

/// Emits each number only when the one before it has come back.
struct OneAtATime : Stage<void, i64> {
  i64 count = 0;
  const i64* returned = nullptr;
  i64 sent = 0;

  Ack ready(auto& next) {
    if (sent == count) return Ack::stop;
    if (next.wants() && *returned == sent) next.push(sent++);
    return Ack::pause;
  }
};

void time_round_trips(i64 trips) {
  Pair pair;
  peer::time(trips, "ns/trip", [&] {
    i64 returned = 0;
    return (source::stage(OneAtATime{{}, trips, &returned}) |
            pair.client.flow<i64, i64>(pair.address, "echo") |
            sink::fold(i64{0}, [&](i64 total, i64 x) { return ++returned, total + x; }))
        .run(pair.rt)
        .get();
  });
}

/// Asks for one element, and never for another.
struct Stall : Stage<i64, void> {
  Ack demand = Ack::more;
  Ack ready(auto& /*next*/) const { return demand; }
  Ack push(i64 /*element*/, auto& /*next*/) { return demand = Ack::pause; }
};

/// 999 streams on one connection. Rounds with and without a stalled one beside them take turns.
void time_crowd(i64 count) {
  constexpr i64 streams = 999;
  Pair pair;
  const auto numbers = [&](i64 n) { return pair.client.source<i64>(pair.address, "numbers", n); };
  i64 checksum = 0;
  const auto round = [&] {
    const i64 start = peer::now();
    std::vector<Future<i64>> sums;
    for (i64 i = 0; i < streams; ++i)
      sums.push_back((numbers(count) | sink::fold(i64{0}, std::plus{})).run(pair.rt));
    checksum = 0;
    for (const Future<i64>& sum : sums) checksum += sum.get();
    return static_cast<double>(peer::now() - start) / static_cast<double>(streams * count);
  };
  const auto megabytes = [&] {
    const i64 there = (pair.client.source<i64>(pair.address, "resident") | sink::first()).run(pair.rt).get();
    return std::to_string(peer::resident_bytes() >> 20) + '+' + std::to_string(there >> 20);
  };

  double without = round();
  double with = HUGE_VAL;
  const std::string first = megabytes();
  for (int i = 0; i < 3; ++i) {
    const auto stalled = (numbers(i64{1} << 60) | sink::stage(Stall{})).run(pair.rt);
    with = std::min(with, round());
    stalled.cancel();
    without = std::min(without, round());
  }
  peer::report(with, "ns/element", checksum,
               std::to_string(std::lround(100 * without / with)) +
                   "% of their speed with none stalled; MB here+there " + first + ", at the end " +
                   megabytes());
}

Workload blocks(const char* name, bool secure) {
  const auto with_tls = [secure](auto measure) {
    return [secure, measure](i64 count) {
      if (!secure) return measure({}, {}, count);
      const remote::Certificates certificates;
      measure(certificates.tls("server"), certificates.tls("client"), count);
    };
  };
  return {.name = name,
          .size = 2'000,
          .penstock = with_tls(time_blocks),
          .checksum = [](i64 count) { return count * i64{block_size}; },
          .by_hand = with_tls(blocks_by_hand),
          .size_matters = false};
}

const Registration small{{.name = "remote",
                          .size = 50'000,
                          .penstock = time_small,
                          .checksum = sum_below,
                          .peers = {{"pekko", {0, 1024}}, {"caf", {0, 128, 8192}}}}};
const Registration plain_blocks{blocks("remote_64k", false)};
const Registration secure_blocks{blocks("remote_64k_tls", true)};
const Registration linked_blocks{{.name = "remote_64k_link",
                                  .size = 2'000,
                                  .penstock = time_link,
                                  .checksum = [](i64 count) { return count * i64{block_size}; },
                                  .by_hand = [](i64 count) { blocks_by_hand({}, {}, count); },
                                  .size_matters = false}};
const Registration trips{{.name = "remote_trip",
                          .size = 1'000,
                          .penstock = time_round_trips,
                          .checksum = sum_below,
                          .by_hand = round_trips_by_hand,
                          .size_matters = false}};
const Registration crowd{{.name = "remote_stalled",
                          .size = 20'000,
                          .penstock = time_crowd,
                          .checksum = [](i64 count) { return 999 * sum_below(count); },
                          .size_matters = false}};

}  // namespace
}  // namespace bench
