#include <penstock/core/awaited.hpp>
#include <support/stream_test.hpp>

#include <coroutine>
#include <memory>
#include <thread>

namespace penstock::future_test {
namespace {

TEST(Futures, CopiesShareTheValue) {
  const Promise<std::string> promise;
  const auto kept = promise.future();
  EXPECT_FALSE(kept.wait_for(1ms));
  const std::jthread other{[&] { promise.set(std::string(40, 'x')); }};
  EXPECT_EQ(promise.future().get().size(), 40U);
  EXPECT_EQ(kept.get().size(), 40U);
  EXPECT_FALSE(promise.set("late"));
}

TEST(Futures, AMoveOnlyValueCanBeHadOnce) {
  const Promise<std::unique_ptr<int>> promise;
  promise.set(std::make_unique<int>(3));
  const auto future = promise.future();
  EXPECT_EQ(*future.get(), 3);
  EXPECT_THROW(future.get(), Error);
}

TEST(Futures, ADroppedPromiseAborts) {
  const auto future = Promise<int>{}.future();
  EXPECT_THROW(future.get(), Aborted);
}

TEST(Futures, ThenMapsAValueAndPassesAFailureOn) {
  const Promise<int> good;
  const Promise<void> bad;
  auto doubled = good.future().then([factor = std::make_unique<int>(2)](int x) { return x * *factor; });
  auto skipped = bad.future().then([] { return 1; });
  good.set(4);
  bad.fail(std::make_exception_ptr(Boom{}));
  EXPECT_EQ(doubled.get(), 8);
  EXPECT_THROW(skipped.get(), Boom);
  EXPECT_THROW(good.future().then([](int) { throw Boom{}; }).get(), Boom);
}

TEST(Futures, RecoverReplacesOnlyAFailureOfItsType) {
  const auto message = [](const std::exception& error) { return error.what(); };
  const auto boom = std::make_exception_ptr(Boom{});
  const Promise<std::string> pending;
  const Future<std::string> recovered = pending.future().recover(message);
  pending.fail(boom);
  EXPECT_EQ(recovered.get(), "boom");
  EXPECT_EQ(ready_future(std::string{"fine"}).recover(message).get(), "fine");
  EXPECT_THROW(pending.future().recover<Cancelled>(message).get(), Boom);
  EXPECT_THROW(failed_future<void>(boom).recover([](const auto&) { throw Cancelled{"anew"}; }).get(),
               Cancelled);
  EXPECT_EQ(*ready_future(std::make_unique<int>(3)).recover([](const auto&) { return nullptr; }).get(), 3);
}

struct Eager {
  struct promise_type {
    static Eager get_return_object() { return {}; }
    static std::suspend_never initial_suspend() { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() { ADD_FAILURE(); }
  };
};

Eager add_to(int& total, Future<int> future) { total += co_await future; }

TEST(Futures, CanBeAwaitedBeforeAndAfterTheyAreReady) {
  const Promise<int> promise;
  int total = 0;
  add_to(total, promise.future());
  EXPECT_EQ(total, 0);
  promise.set(5);
  add_to(total, promise.future());
  EXPECT_EQ(total, 10);
}

}  // namespace
}  // namespace penstock::future_test
