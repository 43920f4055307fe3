#include <penstock/flow/take_while.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/interop/asio_future.hpp>
#include <penstock/interop/asio_stream.hpp>
#include <support/allocations.hpp>
#include <support/stream_test.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/connect_pipe.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/readable_pipe.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/writable_pipe.hpp>

#include <array>
#include <thread>

namespace penstock::asio_test {
namespace {

namespace net = boost::asio;
using Socket = net::local::stream_protocol::socket;

class Asio : public testing::Test {
 protected:
  Asio() {
    net::local::connect_pair(*near, *far);
    for (char letter = 'a'; letter <= 'j'; ++letter) all += chunks.emplace_back(100'000, letter);
  }

  ~Asio() override { rt.shutdown(0s); }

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

  void run_on_three_threads() {
    io.restart();
    const auto run = [this] { io.run(); };
    const std::jthread one{run};
    const std::jthread two{run};
    run();
  }
  void use_strands() {
    near = std::make_shared<Socket>(net::make_strand(io));
    far = std::make_shared<Socket>(net::make_strand(io));
    net::local::connect_pair(*near, *far);
  }

  std::vector<std::string> chunks{""};
  std::string all;
  net::io_context io;
  std::shared_ptr<Socket> near = std::make_shared<Socket>(io);
  std::shared_ptr<Socket> far = std::make_shared<Socket>(io);
  Runtime rt{{.threads = 2}};
};

TEST_F(Asio, AnEchoCarriesMoreThanTheSocketHoldsAndEndsByHalfClose) {
  const auto echoed = (source::asio(far, {.chunk = 4096}) | sink::asio(far)).run(rt);
  const auto sent = (source::from(chunks) | sink::asio(near)).run(rt);
  const auto received = text_of(source::asio(near));
  io.run();
  EXPECT_EQ(sent.get(), all.size());
  EXPECT_EQ(echoed.get(), all.size());
  EXPECT_TRUE(received.get() == all);
}

TEST_F(Asio, SeveralThreadsMayRunTheContextIfEachStreamHasAStrand) {
  use_strands();
  const auto echoed = (source::asio(far, {.chunk = 4096}) | sink::asio(far)).run(rt);
  const auto sent = (source::from(chunks) | sink::asio(near)).run(rt);
  const auto received = text_of(source::asio(near));
  run_on_three_threads();
  EXPECT_EQ(sent.get(), echoed.get());
  EXPECT_TRUE(received.get() == all);

  use_strands();
  const std::jthread canceller{[&, busy = net::make_work_guard(io)]() mutable {
    for (int round = 0; round < 100; ++round) {
      const auto reading = text_of(source::asio(near));
      reading.cancel();
      EXPECT_THROW(reading.get(), Cancelled);
    }
    busy.reset();
  }};
  run_on_three_threads();
}

class AsioTls : public Asio {
 protected:
  using Tls = net::ssl::stream<Socket&>;

  AsioTls() {
    use_strands();
    ::SSL_CTX_set_cipher_list(settings.native_handle(), "aNULL:@SECLEVEL=0");  // needs no certificate
    client = std::make_shared<Tls>(*near, settings);
    server = std::make_shared<Tls>(*far, settings);
    const std::jthread accept{[this] { server->handshake(Tls::server); }};
    client->handshake(Tls::client);
  }

  net::ssl::context settings{net::ssl::context::tlsv12};
  std::shared_ptr<Tls> client;
  std::shared_ptr<Tls> server;
};

TEST_F(AsioTls, CarriesBothDirectionsAtOnceAndEndsAtTheShutdown) {
  const auto shut_down = [](const std::shared_ptr<Tls>& stream) {
    net::post(stream->get_executor(),
              [stream] { stream->async_shutdown([stream](boost::system::error_code) {}); });
  };
  const auto echoed = (source::asio(server) | sink::asio(server)).run(rt);
  const auto sent = (source::from(chunks) | sink::asio(client)).run(rt);
  std::size_t count = 0;
  const auto received =
      text_of(source::asio(client) |
              flow::take_while([&](const Bytes& chunk) { return (count += chunk.size()) < all.size(); },
                               {.inclusive = true}));
  received.on_ready([&, busy = net::make_work_guard(io)](const auto&) { shut_down(client); });
  echoed.on_ready([&, busy = net::make_work_guard(io)](const auto&) { shut_down(server); });
  run_on_three_threads();
  EXPECT_EQ(sent.get(), all.size());
  EXPECT_EQ(echoed.get(), all.size());
  EXPECT_TRUE(received.get() == all);
}

TEST_F(AsioTls, AConnectionThatEndsWithoutAShutdownIsAFailureAndAWaitingReadCanBeCancelled) {
  net::write(*client, net::buffer("half", 4));
  near->shutdown(Socket::shutdown_send);
  auto cut_off = testkit::probe(rt, Source<Bytes>{source::asio(server)});
  const auto waiting = text_of(source::asio(client));
  const std::jthread runner{[this] { io.run(); }};
  cut_off.request(2).expect(Bytes{"half"}).expect_failure<boost::system::system_error>("stream truncated");
  waiting.cancel();
  EXPECT_THROW(waiting.get(), Cancelled);
}

TEST_F(Asio, AViewIsCopiedBeforeItsOwnerMovesOn) {
  const auto views = flow::map([text = std::string{}](int x) mutable {
    return std::string_view{text = std::string(100, static_cast<char>('0' + x))};
  });
  const auto sent = (range(0, 3) | views | sink::asio(near)).run(rt);
  const auto received = text_of(source::asio(far));
  io.run();
  EXPECT_EQ(sent.get(), 300U);
  EXPECT_EQ(received.get(), std::string(100, '0') + std::string(100, '1') + std::string(100, '2'));
}

// Asio allocates for what is posted from outside its threads, and `any_io_executor` takes no allocator.
TEST_F(Asio, AWriteCostsThreeAllocationsAtMost) {
  if (!counts_allocations) GTEST_SKIP() << "this allocator cannot be counted";
  const auto cost = [&](int count) {
    const long before = allocations;
    const auto bytes = range(0, count) | flow::map([](int /*number*/) { return std::string_view{"x"}; });
    const auto sent = (bytes | sink::asio(near, {.half_close = false})).run(rt);
    std::array<char, 600> room{};
    net::async_read(*far, net::buffer(room, count), [](boost::system::error_code, std::size_t) {});
    io.restart();
    io.run();
    EXPECT_EQ(sent.get(), static_cast<std::uint64_t>(count));
    return allocations - before;
  };
  cost(300);
  const long of_few = cost(100);
  const long of_many = cost(600);
  EXPECT_LT(of_many - of_few, 500 * 7 / 2);
}

TEST_F(Asio, AChunkIsFromOneByteToAGigabyte) {
  for (const int chunk : {1, 1 << 30}) EXPECT_NO_THROW(source::asio(near, {.chunk = chunk}));
  for (const int chunk : {0, (1 << 30) + 1})
    EXPECT_THROW(source::asio(near, {.chunk = chunk}), std::invalid_argument);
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

TEST_F(Asio, AReadThatFinishesAsItsSourceIsCancelledGoesToTheNextSource) {
  for (const bool finishes_first : {true, false}) {
    testkit::VirtualRuntime on_this_thread;
    const Source<Bytes> bytes = source::asio(far, {.chunk = 2});
    near->send(net::buffer("abcd", 4));
    auto cancelled = testkit::probe(on_this_thread, bytes);
    cancelled.request(1).expect_nothing();
    io.restart();
    if (finishes_first) io.poll();
    cancelled.cancel();
    on_this_thread.settle();

    const auto next = (bytes | flow::take(2) | sink::to_vector()).run(on_this_thread);
    run_until([&] { return next.ready(); });
    ASSERT_TRUE(next.ready());
    EXPECT_EQ(next.get(), (std::vector{Bytes{"ab"}, Bytes{"cd"}}));
  }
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

TEST_F(Asio, ACancellationAfterTheWaitLeavesTheRunAlone) {
  SourceProbe<int> in;
  const auto first_of = Sink<int, Future<int>>{sink::first()};
  const auto [first, rest] =
      (in.source() | sink::broadcast(first_of, Sink<int, Future<void>>{sink::ignore()})).run(rt);
  net::cancellation_signal signal;
  async_wait(first, net::bind_cancellation_slot(signal.slot(), net::bind_executor(io, [] {})));
  in.send(1);
  io.run();
  signal.emit(net::cancellation_type::terminal);
  in.complete();
  EXPECT_FALSE(rest.error());
}

}  // namespace
}  // namespace penstock::asio_test
