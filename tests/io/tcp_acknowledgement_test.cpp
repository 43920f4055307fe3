#include <penstock/durable/checkpoints.hpp>
#include <penstock/io/io_error.hpp>
#include <support/durability.hpp>
#include <support/scratch.hpp>

#include <sys/ioctl.h>

#include "socket_fixture.hpp"

namespace penstock::tcp_acknowledgement_test {
namespace {

using namespace socket_fixture;

constexpr int message_size = 4096;
constexpr int message_count = 64;

/// Sends to a peer whose buffer is far smaller than the sender's. The parameter is whether the run is saved.
class TcpAcknowledgement : public OnRealTime, public testing::WithParamInterface<bool> {
 protected:
  Future<void> send_all() {
    EXPECT_EQ(::setsockopt(listener.get(), SOL_SOCKET, SO_RCVBUF, &message_size, sizeof message_size), 0);
    const int port = listener.bind();
    EXPECT_EQ(::listen(listener.get(), 1), 0);
    numbers.extend_to(message_count);
    const Source<Bytes> messages =
        numbers.source() | flow::map([](int /*number*/) { return Bytes{std::string(message_size, 'x')}; });
    const auto stream = messages | to(port) | sink::ignore();
    return GetParam() ? stream.run(rt, Checkpoints{scratch / "state", {.every = 1ms}}) : stream.run(rt);
  }

  /// Reads a little, and checks that no more is acknowledged than has reached this side.
  void receive_some(const PlainSocket& peer) {
    received += static_cast<int>(peer.receive(64).size());
    const int acknowledged = numbers.acknowledged();
    int unread = 0;
    ASSERT_EQ(::ioctl(peer.get(), FIONREAD, &unread), 0);
    ASSERT_LE(acknowledged * message_size, received + unread);
  }

  Scratch scratch;
  NumberLog numbers;
  PlainSocket listener;
  int received = 0;
};

TEST_P(TcpAcknowledgement, WaitsUntilThePeersSystemHasTheBytes) {
  const Future<void> done = send_all();
  const PlainSocket peer = listener.accept();
  while (received < message_count * message_size && !done.ready() && !HasFailure()) receive_some(peer);
  EXPECT_TRUE(eventually([&] { return numbers.acknowledged() == message_count; }));
  done.cancel();
  EXPECT_TRUE(holds<Cancelled>(done.error()));
}

TEST_P(TcpAcknowledgement, LeavesOutWhatAResetDiscards) {
  const Future<void> done = send_all();
  {
    const PlainSocket peer = listener.accept();
    while (received < 8 * message_size && !done.ready() && !HasFailure()) receive_some(peer);
    peer.reset_on_close();
  }
  EXPECT_TRUE(holds<IoError>(done.error())) << describe(done.error());
  EXPECT_LT(numbers.acknowledged(), message_count / 2);
  EXPECT_EQ(log.text(), "");
}

INSTANTIATE_TEST_SUITE_P(Saved, TcpAcknowledgement, testing::Bool());

}  // namespace
}  // namespace penstock::tcp_acknowledgement_test
