#pragma once

// Both ends of an echo, on any blocking stream of Asio's.

#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include <string>
#include <vector>

#include "workload.hpp"

namespace bench {

/// Sends a message and waits for all of it to come back, again and again.
void time_round_trips(auto& stream, std::size_t message_bytes, i64 trips) {
  const std::string message(message_bytes, 'x');
  std::string reply(message_bytes, '\0');
  peer::time(trips, "ns/trip", [&] {
    i64 intact = 0;
    for (i64 i = 0; i < trips; ++i) {
      boost::asio::write(stream, boost::asio::buffer(message));
      boost::asio::read(stream, boost::asio::buffer(reply));
      intact += static_cast<i64>(reply == message);
    }
    return intact;
  });
}

void echo_until_the_end(auto&& stream) {
  std::vector<char> room(65'536);
  for (boost::system::error_code ended;;) {
    const std::size_t length = stream.read_some(boost::asio::buffer(room), ended);
    if (ended) return;
    boost::asio::write(stream, boost::asio::buffer(room, length));
  }
}

}  // namespace bench
