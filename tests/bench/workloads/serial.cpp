// A line to a device on a pseudo-terminal, and its echo. By hand, that is one blocking `write` and `read`.
// In `serial` the requests come from a stream, with up to 16 queued. In `serial1` a thread waits for each.
#include <penstock/io/descriptor.hpp>
#include <penstock/io/serial.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/fold.hpp>
#include <penstock/source/iota.hpp>
#include <penstock/testkit/simulated_device.hpp>

#include <fcntl.h>

#include <array>
#include <stdexcept>

#include "workload.hpp"

namespace bench {
namespace {

using namespace penstock;

std::string echo(const std::string& line) { return line + "\n"; }

i64 ask(serial::Port& port, i64 number) { return std::stol(port.request(std::to_string(number) + "\n")); }

void from_a_stream(i64 requests) {
  const testkit::SimulatedDevice device{echo};
  Runtime rt;
  const auto port = serial::open(rt, device.path(), {.settle = {}});
  const auto total =
      source::iota(i64{0}, requests) | port.flow(ask, {.in_flight = 16}) | sink::fold(i64{0}, std::plus{});
  peer::time(requests, "ns/request", [&] { return total.run(rt).get(); });
}

void from_a_thread(i64 requests) {
  const testkit::SimulatedDevice device{echo};
  Runtime rt;
  const auto port = serial::open(rt, device.path(), {.settle = {}});
  peer::time(requests, "ns/request", [&] {
    i64 total = 0;
    for (i64 i = 0; i < requests; ++i)
      total += port.submit([i](serial::Port& line) { return ask(line, i); }).get();
    return total;
  });
}

void by_hand(i64 requests) {
  const testkit::SimulatedDevice device{echo};
  const detail::Descriptor port{::open(device.path().c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC)};
  peer::time(requests, "ns/request", [&] {
    i64 total = 0;
    for (i64 i = 0; i < requests; ++i) {
      const std::string line = std::to_string(i) + "\n";
      std::array<char, 32> reply{};
      if (::write(port.get(), line.data(), line.size()) != std::ssize(line) ||
          ::read(port.get(), reply.data(), reply.size() - 1) != std::ssize(line)) {
        throw std::runtime_error{"the pseudo-terminal cut a line short"};
      }
      total += std::stol(reply.data());
    }
    return total;
  });
}

Workload requests(const char* name, const Measure& measure) {
  return {.name = name,
          .size = 2'000,
          .penstock = measure,
          .checksum = [](i64 count) { return count * (count - 1) / 2; },
          .by_hand = by_hand,
          .size_matters = false};
}

const Registration streamed{requests("serial", from_a_stream)};
const Registration one_by_one{requests("serial1", from_a_thread)};

}  // namespace
}  // namespace bench
