#include <penstock/source/future.hpp>
#include <penstock/source/unfold_async.hpp>
#include <support/stream_test.hpp>

#include <optional>

namespace penstock::source_future_test {
namespace {

using MaybeInt = std::optional<int>;
using FutureSources = StreamTest;

TEST_F(FutureSources, AFutureIsAwaitedAndFailsWithoutDemand) {
  const Promise<int> promise;
  const Source<int> source = source::future(promise.future());
  auto out = probe(source).request(1).expect_nothing();
  promise.set(7);
  out.expect(7).expect_complete();
  EXPECT_EQ(collect(source), Ints{7});
  probe(Source<int>{source::future(failed_future<int>(Boom{}))}).expect_failure<Boom>();
}

TEST_F(FutureSources, MaybeEndsAsItsPromiseSays) {
  const Source<int, Promise<MaybeInt>> maybe = source::maybe<int>();
  const auto start = [&] { return maybe.to(testkit::sink_probe<int>(), keep::both).run(rt); };
  auto one = start();
  one.first.set(7);
  auto none = start();
  none.first.set(std::nullopt);
  none.second.expect_complete();
  auto failed = start();
  failed.first.fail(detail::to_exception_ptr(Boom{}));
  failed.second.expect_failure<Boom>();
  auto cancelled = start();
  cancelled.second.cancel();
  EXPECT_EQ(cancelled.first.future().get(), std::nullopt);
  one.second.expect_nothing().request(1).expect(7).expect_complete();
  auto unused = start();
  EXPECT_TRUE(rt.shutdown(1s));
  unused.second.expect_complete();
}

TEST_F(FutureSources, UnfoldAsyncCallsOnDemand) {
  std::vector<Promise<std::optional<std::pair<int, int>>>> calls;
  auto out =
      probe(Source<int>{source::unfold_async(0, [&](int /*n*/) { return calls.emplace_back().future(); })});
  out.expect_nothing();
  EXPECT_EQ(calls.size(), 0U);
  out.request(2);
  calls.at(0).set(std::pair{1, 7});
  out.expect(7);
  calls.at(1).fail(detail::to_exception_ptr(Boom{}));
  out.expect_failure<Boom>();
}

class AsyncResource : public StreamTest {
 protected:
  int opens = 0;
  int closes = 0;
  int bad_read = 0;
  std::function<Future<int>()> open = [] { return ready_future(0); };
  std::function<Future<Done>()> close = [] { return ready_future(Done{}); };
  const Source<int> source = make_source();

 private:
  Source<int> make_source() {
    return source::unfold_resource_async([this] { return ++opens, open(); },
                                         [this](int& n) {
                                           if (++n == bad_read && opens == 1) throw Boom{"read"};
                                           return ready_future(n < 5 ? MaybeInt{n} : std::nullopt);
                                         },
                                         [this](int& /*n*/) { return ++closes, close(); });
  }
};

TEST_F(AsyncResource, IsClosedOnceHoweverItEnds) {
  EXPECT_EQ(collect(source), (Ints{1, 2, 3, 4}));
  EXPECT_EQ(closes, 1);
  probe(source).request(1).expect(1).cancel();
  EXPECT_EQ(closes, 2);
  opens = 0;
  bad_read = 2;
  probe(source).request(9).expect(1).expect_failure<Boom>("read");
  EXPECT_EQ(closes, 3);
  close = [] { return failed_future<Done>(Boom{"close"}); };
  probe(source).request(9).expect_all({1, 2, 3, 4}).expect_failure<Boom>("close");
  EXPECT_EQ(closes, 4);
  open = [] { return failed_future<int>(Boom{"open"}); };
  probe(source).request(9).expect_failure<Boom>("open");
  EXPECT_EQ(closes, 4);
}

TEST_F(AsyncResource, ACancelDuringTheOpenStillClosesItBeforeTheResult) {
  const Promise<int> opened;
  const Promise<Done> closed;
  open = [&] { return opened.future(); };
  close = [&] { return closed.future(); };
  const Future<Ints> result = (source | Sink<int, Future<Ints>>{sink::to_vector()}).run(rt);
  rt.settle();
  result.cancel();
  rt.settle();
  opened.set(0);
  EXPECT_EQ(closes, 1);
  EXPECT_FALSE(result.ready());
  closed.set(Done{});
  EXPECT_THROW(result.get(), Cancelled);
}

TEST_F(AsyncResource, ObeysSupervision) {
  bad_read = 3;
  EXPECT_EQ(collect(Source<int>{source.supervised(Directive::resume)}), (Ints{1, 2, 4}));
  opens = closes = 0;
  EXPECT_EQ(collect(Source<int>{source.supervised(Directive::restart)}), (Ints{1, 2, 1, 2, 3, 4}));
  EXPECT_EQ(closes, 2);
}

}  // namespace
}  // namespace penstock::source_future_test
