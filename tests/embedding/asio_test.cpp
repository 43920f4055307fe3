#include <penstock/interop/asio_future.hpp>
#include <penstock/interop/asio_stream.hpp>
#include <support/stream_test.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/connect_pipe.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/readable_pipe.hpp>
#include <boost/asio/writable_pipe.hpp>

#include <thread>

namespace penstock::asio_test {
namespace {

namespace net = boost::asio;
using Socket = net::local::stream_protocol::socket;

class Asio : public testing::Test {
 protected:
  Asio() { net::local::connect_pair(*near, *far); }

  Future<std::string> text_of(const Source<Bytes>& source) {
    const auto append = [](std::string text, const Bytes& chunk) {
      return std::move(text.append(chunk.view()));
    };
    return (source | sink::fold(std::string{}, append)).run(rt);
  }
  /// Runs the context, on this thread, until `done`.
  void run_until(const std::function<bool()>& done) {
    ASSERT_TRUE(eventually([&] { return io.poll(), done(); }));
  }

  net::io_context io;
  std::shared_ptr<Socket> near = std::make_shared<Socket>(io);
  std::shared_ptr<Socket> far = std::make_shared<Socket>(io);
  Runtime rt{{.threads = 2}};
};

TEST_F(Asio, AnEchoCarriesMoreThanTheSocketHoldsAndEndsByHalfClose) {
  std::vector<std::string> chunks;
  std::string all;
  for (char letter = 'a'; letter <= 'z'; ++letter) all += chunks.emplace_back(100'000, letter);
  const auto echoed = (source::asio(far, {.chunk = 4096}) | sink::asio(far)).run(rt);
  const auto sent = (source::from(chunks) | sink::asio(near)).run(rt);
  const auto received = text_of(source::asio(near));
  io.run();
  EXPECT_EQ(sent.get(), all.size());
  EXPECT_EQ(echoed.get(), all.size());
  EXPECT_TRUE(received.get() == all);
}

TEST_F(Asio, APipeWillDoAndEndsWhenItsLastOwnerGoes) {
  const auto reader = std::make_shared<net::readable_pipe>(io);
  auto writer = std::make_shared<net::writable_pipe>(io);
  net::connect_pipe(*reader, *writer);
  (source::single(Bytes{"hello"}) | sink::asio(std::move(writer))).run(rt);
  const auto received = text_of(source::asio(reader));
  io.run();
  EXPECT_EQ(received.get(), "hello");
}

TEST_F(Asio, TheSourceReadsOnlyOnDemandAndLeavesTheRest) {
  near->send(net::buffer("abcdef", 6));
  const auto first = text_of(source::asio(far, {.chunk = 2}) | flow::take(1));
  io.run();
  EXPECT_EQ(first.get(), "ab");
  EXPECT_EQ(far->available(), 4U);
}

TEST_F(Asio, CancelEndsAWaitingReadAndAStuckWriteButNotTheSocket) {
  const auto reading = text_of(source::asio(near));
  const auto writing = (source::single(Bytes{std::string(8 << 20, 'x')}) | sink::asio(near)).run(rt);
  run_until([&] { return far->available() > 0; });
  EXPECT_FALSE(writing.ready());
  reading.cancel();
  writing.cancel();
  io.run();
  EXPECT_THROW(reading.get(), Cancelled);
  EXPECT_THROW(writing.get(), Cancelled);
  far->send(net::buffer("a", 1));
  EXPECT_EQ(near->available(), 1U);
}

TEST_F(Asio, AFailedStreamDoesNotHalfCloseAndAnErrorFailsTheStream) {
  const auto failed = (source::failed<Bytes>(Boom{}) | sink::asio(near)).run(rt);
  io.run();
  EXPECT_THROW(failed.get(), Boom);
  EXPECT_EQ(near->send(net::buffer("a", 1)), 1U);

  far->close();
  const auto unheard = (source::single(Bytes{"hello"}) | sink::asio(near)).run(rt);
  const auto closed = text_of(source::asio(far));
  io.restart();
  io.run();
  EXPECT_THROW(unheard.get(), boost::system::system_error);
  EXPECT_THROW(closed.get(), boost::system::system_error);
  EXPECT_THROW(source::asio(std::shared_ptr<Socket>{}), std::invalid_argument);
}

net::awaitable<void> await_three(Runtime& rt, int& sum) {
  const auto home = std::this_thread::get_id();
  sum += *co_await as_awaitable(rt.spawn_blocking([] { return std::make_unique<int>(1); }));
  co_await as_awaitable(rt.sleep(1ms));
  EXPECT_EQ(std::this_thread::get_id(), home);
  sum += 10;
  co_await as_awaitable((failing() | sink::first()).run(rt));
  sum += 100;
}

TEST_F(Asio, ACoroutineAwaitsFuturesOnItsOwnThread) {
  int sum = 0;
  std::exception_ptr ending;
  net::co_spawn(io, await_three(rt, sum), [&](const std::exception_ptr& error) { ending = error; });
  io.run();
  EXPECT_EQ(sum, 11);
  EXPECT_TRUE(holds<Boom>(ending));
}

TEST_F(Asio, CancellingTheCoroutineCancelsTheFuture) {
  const auto hour = rt.sleep(1h);
  net::cancellation_signal signal;
  std::exception_ptr ending;
  net::co_spawn(
      io, as_awaitable(hour),
      net::bind_cancellation_slot(signal.slot(), [&](const std::exception_ptr& error) { ending = error; }));
  io.poll();
  signal.emit(net::cancellation_type::terminal);
  io.run();
  EXPECT_TRUE(holds<Cancelled>(ending));
  EXPECT_THROW(hour.get(), Cancelled);
}

}  // namespace
}  // namespace penstock::asio_test
