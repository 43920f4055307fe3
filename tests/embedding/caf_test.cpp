#include <penstock/core/scheduler/budget.hpp>

// ThreadSanitizer cannot see the synchronization inside a prebuilt CAF, so it would report races in
// every actor here.
#ifndef PENSTOCK_THREAD_SANITIZER

#include <penstock/flow/map_blocking.hpp>
#include <penstock/flow/map_parallel.hpp>
#include <penstock/interop/actor_flow.hpp>
#include <penstock/interop/actor_sink.hpp>
#include <penstock/interop/actor_source.hpp>

#include "embedding/caf_support.hpp"

#include <future>
#include <optional>
#include <thread>

// CAF 1.x deprecates the ways to send that it shares with 0.17.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace penstock::caf_test {
namespace {

using namespace caf_support;
using testing::HasSubstr;

class Caf : public testing::Test {
 protected:
  caf::actor spawn(caf::behavior behavior) { return system.spawn(behave_as, std::move(behavior)); }
  std::string failure_of(const Source<int>& source) {
    return describe((source | sink::ignore()).run(rt).error());
  }
  static Flow<int, int> ask(const caf::actor& actor, Duration timeout = 10s) {
    return flow::ask<int>(actor, timeout);
  }
  auto actor_and_probe(int capacity) {
    return (source::actor<int>(system, capacity) | testkit::sink_probe<int>()).run(rt);
  }

  /// Takes the next message as an actor that leaves it to the test to reply.
  std::pair<int, caf::response_promise> take_request() {
    std::pair<int, caf::response_promise> request;
    self->receive([&](int x) { request = {x, self->make_response_promise()}; });
    return request;
  }
  caf::actor own_handle() { return caf::actor_cast<caf::actor>(self); }

  TwoWorkers config;
  caf::actor_system system{config};
  caf::scoped_actor self{system};
  Runtime rt{system};
};

TEST_F(Caf, StreamsRunOnTheUsersSystem) {
  EXPECT_EQ(&rt.actor_system(), &system);
  const auto before = system.latest_actor_id();
  const auto actor =
      (range(0, 1) | flow::map([](int) { return current_actor(); }) | sink::first()).run(rt).get();
  EXPECT_EQ(actor, before + 1);
  const auto all = range(0, 1000) | flow::boundary() | flow::map_parallel(2, std::negate{}) |
                   flow::map_blocking(2, std::negate{}) | sink::fold(0, std::plus{});
  EXPECT_EQ(all.run(rt).get(), 499'500);
  EXPECT_THROW(Runtime(system, {.threads = 2}), std::invalid_argument);
}

TEST_F(Caf, BusyStreamsStarveNoActorAndEndWithTheirRuntime) {
  const CapturedLog quiet;
  const caf::actor twice = spawn({[](int x) { return 2 * x; }});
  std::vector<Future<void>> busy;
  {
    Runtime guest{system};
    for (int i = 0; i < 4; ++i) busy.push_back((repeat(range(0, 1000)) | sink::ignore()).run(guest));
    testkit::probe(rt, range(1, 2) | ask(twice)).request(2).expect(2).expect_complete();
  }
  for (const auto& stream : busy) EXPECT_THROW(stream.get(), Aborted);
}

TEST_F(Caf, AskEmitsRepliesInTheOrderOfTheirRequests) {
  auto out = testkit::probe(rt, range(1, 4) | ask(own_handle()));
  out.request(3);
  auto first = take_request();
  auto second = take_request();
  second.second.deliver(20);
  out.expect_nothing();
  EXPECT_FALSE(self->has_next_message());
  first.second.deliver(10);
  take_request().second.deliver(30);
  out.expect_all({10, 20, 30}).expect_complete();
}

TEST_F(Caf, AskTakesATypedActorAndKeepsAContext) {
#ifdef PENSTOCK_CAF_1
  using Adder = caf::typed_actor<caf::result<int>(int, int)>;
#else
  using Adder = caf::typed_actor<caf::replies_to<int, int>::with<int>>;
#endif
  const Adder adder = system.spawn([](Adder::behavior_type own) { return own; },
                                   Adder::behavior_type{[](int a, int b) { return a + b; }});
  const auto request = flow::map([](int x) {
    return std::pair{caf::make_message(x, 10), std::make_unique<int>(x)};
  });
  const auto [sum, context] =
      (range(1, 2) | request | flow::ask_data<int>(adder, 10s) | sink::first()).run(rt).get();
  EXPECT_EQ(sum, 11);
  EXPECT_EQ(*context, 1);
}

TEST_F(Caf, AskWithStatusEmitsValuesAndFailsWithTheActorsError) {
  const auto half = [](int x) -> caf::result<int> {
    if (x % 2 == 0) return x / 2;
    return caf::make_error(caf::sec::invalid_argument);
  };
  const Flow<int, int> halve = flow::ask_with_status<int>(spawn({half}), 10s);
  EXPECT_THAT(failure_of(range(2, 5) | halve), HasSubstr("invalid_argument"));
  testkit::probe(rt, range(1, 5) | halve.supervised(Directive::resume))
      .request(3)
      .expect_all({1, 2})
      .expect_complete();
}

TEST_F(Caf, AskSaysWhyItFailed) {
  const caf::actor picky = spawn({[](int x) -> caf::result<int> {
    if (x == 3) return caf::sec::invalid_argument;
    return x;
  }});
  EXPECT_THAT(failure_of(range(0, 5) | ask(picky)), HasSubstr("invalid_argument"));
  testkit::probe(rt, range(2, 5) | ask(picky).supervised(Directive::resume))
      .request(9)
      .expect_all({2, 4})
      .expect_complete();
  EXPECT_THAT(failure_of(range(0, 1) | ask(spawn({[](int) { return 1.5; }}))), HasSubstr("wrong type"));
  EXPECT_THAT(failure_of(range(0, 1) | ask(own_handle(), 1ms)), HasSubstr("did not reply in time"));
  take_request().second.deliver(1);  // late, and after the stream has gone

  caf::anon_send_exit(picky, caf::exit_reason::user_shutdown);
  self->wait_for(picky);
  EXPECT_THAT(failure_of(range(0, 1) | ask(picky)), HasSubstr("request_receiver_down"));
  EXPECT_THROW(ask(caf::actor{}), std::invalid_argument);
}

TEST_F(Caf, WatchFailsTheStreamWhenTheActorEnds) {
  const caf::actor watched = spawn({[](int) {}});
  testkit::probe(rt, range(0, 2) | flow::watch(watched)).request(9).expect_all({0, 1}).expect_complete();
  auto out = testkit::probe(rt, source::never<int>() | flow::watch(watched));
  caf::anon_send_exit(watched, caf::exit_reason::user_shutdown);
  out.expect_failure<ActorError>("user_shutdown");
  EXPECT_THAT(failure_of(range(0, 1) | flow::watch(watched)), HasSubstr("has ended"));
}

TEST_F(Caf, TheSinkWaitsForAcknowledgementsAndTellsHowItEnded) {
  const auto last = [](const std::exception_ptr& error) {
    return caf::make_message(error ? describe(error) : std::string{"complete"});
  };
  const auto expect_last = [&](const char* text) {
    self->receive([&](const std::string& seen) { EXPECT_THAT(seen, HasSubstr(text)); });
  };
  const Sink<int, Future<void>> to_self = sink::actor(own_handle(), {.in_flight = 1, .last_message = last});

  const auto done = (range(0, 2) | to_self).run(rt);
  for (int i = 0; i < 2; ++i) {
    auto [element, acknowledgement] = take_request();
    EXPECT_EQ(element, i);
    EXPECT_FALSE(done.wait_for(5ms));
    EXPECT_FALSE(self->has_next_message());
    acknowledgement.deliver(caf::unit);
  }
  done.get();
  expect_last("complete");

  EXPECT_THROW((failing() | to_self).run(rt).get(), Boom);
  expect_last("boom");

  const auto cut_short = (range(0, INT_MAX) | flow::filter([](int) { return false; }) | to_self).run(rt);
  rt.shutdown(10s);
  EXPECT_THROW(cut_short.get(), Aborted);
  expect_last("shut down");
}

TEST_F(Caf, TheSourceAcknowledgesOnlyWhatFitsInItsBuffer) {
  auto [actor, out] = actor_and_probe(1);
  const auto acknowledged = [&](int x) {
    return (range(x, x + 1) | Flow<int, Done>{flow::ask<void>(actor, 10s)} | sink::ignore()).run(rt);
  };
  acknowledged(1).get();
  const auto second = acknowledged(2);
  EXPECT_FALSE(second.wait_for(10ms));
  out.request(1).expect(1);
  second.get();
  caf::anon_send_exit(actor, caf::exit_reason::normal);
  out.request(1).expect(2).expect_complete();
  self->wait_for(actor);
  EXPECT_THROW(acknowledged(3).get(), ActorError);
}

TEST_F(Caf, TheSourceEndsAsALinkedActorDoes) {
  for (const auto reason : {caf::exit_reason::normal, caf::exit_reason::user_shutdown}) {
    auto [actor, out] = actor_and_probe(4);
    system.spawn(
        [reason](caf::event_based_actor* producer, const caf::actor& stream) {
          producer->link_to(stream);
          producer->send(stream, 7);
          producer->quit(reason);
        },
        actor);
    out.request(2).expect(7);
    reason == caf::exit_reason::normal ? out.expect_complete()
                                       : out.expect_failure<ActorError>("user_shutdown");
  }
}

TEST_F(Caf, TheSourceAnswersAStrayMessageAndGoesOn) {
  CapturedLog log;
  auto [actor, out] = actor_and_probe(1);
  EXPECT_EQ(error_in(request(actor, 1.5)), caf::sec::unexpected_message);
  self->send(actor, 1, 2);
  EXPECT_EQ(next<caf::error>(self), caf::sec::unexpected_message);
  EXPECT_EQ(log.text(), "");

  caf::anon_send(actor, std::string(100'000, 'x'));
  EXPECT_THAT(log.text(), HasSubstr("xxx... has the wrong type"));
  EXPECT_LT(log.text().size(), 400U);

  self->send(actor, caf::make_error(caf::sec::invalid_argument));
  self->send(actor, 7);
  caf::anon_send_exit(actor, caf::exit_reason::normal);
  out.request(2).expect(7).expect_complete();
  EXPECT_FALSE(self->has_next_message());
}

TEST_F(Caf, TheSourceLosesNoElementInSilence) {
  auto [flooded, second] = actor_and_probe(1);
  for (int i = 0; i < 1100; ++i) caf::anon_send(flooded, i);
  second.request(2000);
  for (int i = 0; i <= 1024; ++i) second.expect(i);
  second.expect_failure<BufferOverflow>("use request");
}

TEST_F(Caf, AThreadKeepsItsLoggerWhenItStartsABlockingJob) {
  const caf::logger* const before = caf::logger::current_logger();
  ASSERT_NE(before, nullptr);
  rt.executor().spawn_detached([] {});
  EXPECT_EQ(caf::logger::current_logger(), before);
}

TEST(OwnSystem, TakesTheUsersActors) {
  Runtime rt;
  const auto twice = rt.actor_system().spawn(behave_as, caf::behavior{[](int x) { return 2 * x; }});
  const Flow<int, int> ask = flow::ask<int>(twice, 10s);
  EXPECT_EQ((range(0, 1000) | ask | sink::fold(0, std::plus{})).run(rt).get(), 999'000);
}

TEST(OwnSystem, IsDestroyedWhileThreadsThatSpawnedOnItLive) {
  std::promise<void> spawned;
  std::promise<void> destroyed;
  std::optional<Runtime> rt{std::in_place};
  const std::jthread other{[&] {
    rt->actor_system().spawn(behave_as, caf::behavior{[](int) {}});
    { const caf::scoped_actor scoped{rt->actor_system()}; }
    spawned.set_value();
    destroyed.get_future().wait();
  }};
  spawned.get_future().wait();
  rt->actor_system().spawn(behave_as, caf::behavior{[](int) {}});
  std::thread{[&] { rt.reset(); }}.join();
  destroyed.set_value();

  // This thread now lets go of the first system's logger.
  rt.emplace();
  const auto twice = rt->actor_system().spawn(behave_as, caf::behavior{[](int x) { return 2 * x; }});
  EXPECT_EQ(value_in<int>(request(twice, 2)), 4);
}

TEST(OwnSystem, OutlastsTheThreadLocalObjectsOfItsThreads) {
  const auto held = std::make_shared<int>();
  for (int i = 0; i < 20; ++i) {
    Runtime{}.spawn_blocking([&held] { [[maybe_unused]] thread_local const auto copy = held; }).get();
    ASSERT_EQ(held.use_count(), 1);
  }
}

TEST(OwnSystem, MayBeGlobalAndSpawnedOnByTheMainThread) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto spawn_and_exit = [] {
    static Runtime rt;
    rt.actor_system().spawn(behave_as, caf::behavior{[](int) {}});
    std::exit(0);
  };
  EXPECT_EXIT(spawn_and_exit(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace penstock::caf_test

#pragma GCC diagnostic pop

#endif
