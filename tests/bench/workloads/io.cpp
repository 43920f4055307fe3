// Lines of 60 bytes cut from 64 KB chunks in memory, and an echo server on loopback.
#include <penstock/flow/identity.hpp>
#include <penstock/flow/map.hpp>
#include <penstock/format/framing.hpp>
#include <penstock/io/tcp.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/fold.hpp>
#include <penstock/source/from.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include <thread>

#include "workload.hpp"

namespace bench {
namespace {

using namespace penstock;
namespace asio = boost::asio;
using AsioTcp = asio::ip::tcp;

constexpr std::size_t line_bytes = 60;
constexpr std::size_t chunk_bytes = 65'536;

std::vector<Bytes> chunks_of_lines(i64 lines) {
  std::string text;
  for (i64 i = 0; i < lines; ++i) text.append(line_bytes - 1, 'a') += '\n';
  std::vector<Bytes> chunks;
  for (std::size_t at = 0; at < text.size(); at += chunk_bytes)
    chunks.emplace_back(text.substr(at, chunk_bytes));
  return chunks;
}

void lines_by_flow(i64 lines) {
  Runtime rt;
  const auto total = source::from(chunks_of_lines(lines)) | framing::lines() |
                     sink::fold(i64{0}, [](i64 sum, const Bytes& line) { return sum + std::ssize(line); });
  peer::time(lines, "ns/line", [&] { return total.run(rt).get(); });
}

void lines_by_hand(i64 lines) {
  const std::vector<Bytes> chunks = chunks_of_lines(lines);
  peer::time(lines, "ns/line", [&] {
    i64 total = 0;
    std::string rest;
    for (std::string_view chunk : chunks) {
      for (std::size_t end = 0; (end = chunk.find('\n')) != chunk.npos; chunk.remove_prefix(end + 1)) {
        total += rest.empty() ? static_cast<i64>(end) : std::ssize(rest.append(chunk.substr(0, end)));
        rest.clear();
      }
      rest.append(chunk);
    }
    return total;
  });
}

/// The client of both servers: it sends a message and waits for all of it to come back.
void time_round_trips(int port, std::size_t message_bytes, i64 trips) {
  asio::io_context io;
  AsioTcp::socket socket{io};
  socket.connect({asio::ip::address_v4::loopback(), static_cast<unsigned short>(port)});
  socket.set_option(AsioTcp::no_delay{true});
  const std::string message(message_bytes, 'x');
  std::string reply(message_bytes, '\0');
  peer::time(trips, "ns/trip", [&] {
    i64 intact = 0;
    for (i64 i = 0; i < trips; ++i) {
      asio::write(socket, asio::buffer(message));
      asio::read(socket, asio::buffer(reply));
      intact += static_cast<i64>(reply == message);
    }
    return intact;
  });
}

void echo_by_flow(std::size_t message_bytes, i64 trips) {
  Runtime rt;
  const auto [bound, server] = tcp::serve(flow::identity()).run(rt);
  time_round_trips(bound.get().port, message_bytes, trips);
  rt.shutdown(std::chrono::seconds{1});
}

void echo_by_hand(std::size_t message_bytes, i64 trips) {
  asio::io_context io;
  AsioTcp::acceptor acceptor{io, {asio::ip::address_v4::loopback(), 0}};
  const int port = acceptor.local_endpoint().port();
  const std::jthread server{[&] {
    AsioTcp::socket socket = acceptor.accept();
    socket.set_option(AsioTcp::no_delay{true});
    std::vector<char> room(chunk_bytes);
    for (boost::system::error_code ended; !ended;) {
      asio::write(socket, asio::buffer(room, socket.read_some(asio::buffer(room), ended)));
    }
  }};
  time_round_trips(port, message_bytes, trips);
}

Workload echo(const char* name, std::size_t message_bytes) {
  return {.name = name,
          .size = 1'000,
          .penstock = std::bind_front(echo_by_flow, message_bytes),
          .checksum = [](i64 trips) { return trips; },
          .by_hand = std::bind_front(echo_by_hand, message_bytes),
          .size_matters = false};
}

const Registration lines{{.name = "lines",
                          .size = 262'144,
                          .penstock = lines_by_flow,
                          .checksum = [](i64 count) { return count * static_cast<i64>(line_bytes - 1); },
                          .by_hand = lines_by_hand,
                          .peers = {{"pekko"}, {"rxjava"}}}};
const Registration echo64{echo("echo64", 64)};
const Registration echo64k{echo("echo64k", chunk_bytes)};

}  // namespace
}  // namespace bench
