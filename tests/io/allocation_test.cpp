#include <penstock/flow/identity.hpp>
#include <penstock/io/file.hpp>
#include <penstock/io/serial.hpp>
#include <penstock/io/tcp.hpp>
#include <support/byte_streams.hpp>
#include <support/scratch.hpp>

#include <thread>

#include "../guard/steady_state.hpp"
#include "devices.hpp"
#include "plain_socket.hpp"

namespace penstock::io_allocation_test {
namespace {

class IoAllocations : public SteadyState {
 protected:
  ~IoAllocations() override { rt.shutdown(0s); }

  Scratch scratch;
  Runtime rt{{.threads = 2, .blocking_threads = 1}};
};

TEST_F(IoAllocations, AFileIsReadWithOneForEachChunk) {
  const auto run = [&](int count) {
    const Source<Bytes> bytes = file::read(scratch.write("f", std::string(count, 'x')), {.chunk_size = 1});
    (bytes | sink::ignore()).run(rt).get();
  };
  EXPECT_LT(for_each_element(run), 1.15);
}

TEST_F(IoAllocations, AFileIsWrittenWithNoneEvenIfEachElementFindsItIdle) {
  Bytes line{"line\n"};
  const auto once_idle = flow::map([&](int /*number*/) {
    rt.blocking_pool().wait_idle(TimePoint::max());
    return line;
  });
  const auto run = [&](int count) {
    (range(0, count) | once_idle | file::write(scratch / "f", {.sync = false})).run(rt).get();
  };
  rt.log_holds_over(guard_helpers::never);
  EXPECT_LT(for_each_element(run), 0.3);
}

TEST_F(IoAllocations, AnEchoMakesOneForEachChunkThoughItWaitsForEach) {
  const int port = std::get<0>(tcp::serve(ByteFlow{flow::identity()}).run(rt)).get().port;
  const PlainSocket client;
  client.connect(port);
  const auto run = [&](int count) {
    while (count-- > 0) {
      std::this_thread::sleep_for(300us);  // a pace at which the server does not spin
      client.send("x");
      ASSERT_EQ(client.receive(1), "x");
    }
  };
  EXPECT_LT(for_each_element(run), 1.3);
}

TEST_F(IoAllocations, AShortRequestToADeviceMakesNone) {
  testkit::SimulatedDevice device{devices::acknowledge};
  const auto port = serial::open(rt, device.path(), devices::patient);
  const auto ask = port.flow([](serial::Port& line, int /*number*/) { return line.request("?\n"); });
  const auto run = [&](int count) { (range(0, count) | ask | sink::ignore()).run(rt).get(); };
  EXPECT_LT(for_each_element(run), 0.3);
}

}  // namespace
}  // namespace penstock::io_allocation_test
