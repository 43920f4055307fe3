#include <penstock/core/scheduler/budget.hpp>

// ThreadSanitizer cannot see the synchronization inside a prebuilt CAF.
#ifndef PENSTOCK_THREAD_SANITIZER

#include <penstock/interop/actor_flow.hpp>
#include <penstock/interop/actor_of.hpp>

#include "devices/child.hpp"
#include "embedding/caf_support.hpp"
#include "embedding/order.hpp"

#include <atomic>
#include <optional>
#include <thread>

// CAF 1.x deprecates the ways to send that it shares with 0.17.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace penstock::actor_of_test {
namespace {

using namespace caf_support;
using testing::HasSubstr;

int add(int& sum, int x) { return sum += x; }

std::string text_of(const caf::error& error) { return error ? to_string(error.context()) : ""; }

/// Why `actor` ends. It may outlive the runtime, as a monitoring actor could not.
Future<caf::error> ending_of(const caf::actor& actor) {
  const Promise<caf::error> reason;
  actor->attach_functor([reason](const caf::error& why) { reason.set(why); });
  return reason.future();
}

class ActorOf : public testing::Test {
 protected:
  /// Keeps the guard busy until the promise is set, or goes.
  Promise<void> block_guard() {
    const Promise<void> started;
    Promise<void> release;
    total.submit([started, released = release.future()](int& /*sum*/) {
      started.set();
      released.wait();
    });
    started.future().wait();
    return release;
  }
  int sum() {
    return total.submit([](int& value) { return value; }).get();
  }
  Future<void> endless() { return (source::never<int>() | sink::ignore()).run(rt); }

  Runtime rt{{.threads = 2}};
  Guard<int> total{rt, 0};
  caf::actor adder = actor_of(total, add);
  caf::scoped_actor self{rt.actor_system()};
};

TEST_F(ActorOf, AGuardAnswersRequestsAndPlainMessages) {
  self->request(adder, caf::infinite, 2)
      .receive([](int answer) { EXPECT_EQ(answer, 2); }, [](const caf::error&) { FAIL(); });
  self->send(adder, 3);
  EXPECT_EQ(next<int>(self), 5);
  caf::anon_send(adder, 4);
  EXPECT_EQ(sum(), 9);
  const Flow<int, int> ask = flow::ask<int>(adder, 1min, {.in_flight = 16});
  EXPECT_EQ((range(0, 1000) | ask | sink::last()).run(rt).get(), 9 + 499'500);
}

TEST_F(ActorOf, AMessageGoesToTheHandlerOfItsTypes) {
  const caf::actor actor = actor_of(
      total, [](const int& value, caf::get_atom) { return value; },
      [](int& value, caf::put_atom, int x) { value = x; }, [](int& value, caf::delete_atom) { value = 0; },
      [calls = std::make_unique<int>()](int&) mutable { return ++*calls; },
      [](int& value, const std::string& name) { return caf::make_message(name, value); });
  EXPECT_TRUE(request(actor, caf::put_atom_v, 7).get().empty());
  EXPECT_EQ(value_in<int>(request(actor, caf::get_atom_v)), 7);
  EXPECT_EQ(request(actor, "sum").get().get_as<int>(1), 7);
  request(actor);
  EXPECT_EQ(value_in<int>(request(actor)), 2);
  self->send(actor, caf::delete_atom_v);
  EXPECT_EQ(sum(), 0);
  EXPECT_FALSE(self->has_next_message());

  for (const auto& stray :
       {request(actor, caf::ok_atom_v), request(actor, caf::put_atom_v), request(actor, 1.5)})
    EXPECT_EQ(error_in(stray), caf::sec::unexpected_message);
  const caf::actor any = actor_of(total, [](int&, const caf::message& all) { return all.size() == 2; });
  EXPECT_TRUE(value_in<bool>(request(any, 1, 2.5)));
}

TEST_F(ActorOf, AFailureIsAnsweredOrLoggedAndTheActorGoesOn) {
  CapturedLog log;
  const caf::actor picky = actor_of(total, [](int&, int x) -> caf::expected<int> {
    if (x == 1) throw Boom{};
    if (x == 2) return caf::make_error(caf::sec::invalid_argument);
    return x;
  });
  const caf::error thrown = error_in(request(picky, 1));
  EXPECT_EQ(thrown, caf::sec::runtime_error);
  EXPECT_THAT(text_of(thrown), HasSubstr("boom"));
  EXPECT_EQ(error_in(request(picky, 2)), caf::sec::invalid_argument);
  self->send(picky, 1);
  EXPECT_EQ(next<caf::error>(self), caf::sec::runtime_error);
  EXPECT_EQ(log.text(), "");
  caf::anon_send(picky, 1);
  EXPECT_EQ(value_in<int>(request(picky, 3)), 3);
  EXPECT_THAT(log.text(), HasSubstr("its sender cannot be told: boom"));
}

TEST_F(ActorOf, CafsPrioritiesAreTheGuardsNormalAndHigh) {
  const auto digit = [](int& value, int x) { value = value * 10 + x; };
  const caf::actor digits = actor_of(total, digit);
  const auto submit = [&](int x, int level) {
    return total.submit([=](int& value) { digit(value, x); }, {.priority = level});
  };
  const Promise<void> release = block_guard();
  const auto last = submit(8, priority::normal - 1);
  submit(5, priority::normal);
  self->send(digits, 6);
  submit(7, priority::normal);
  submit(2, priority::high);
  self->send<caf::message_priority::high>(digits, 3);
  request_with(caf::message_priority::high, digits, caf::make_message(4));
  submit(1, priority::high + 1);
  release.set();
  last.get();
  EXPECT_EQ(sum(), 12'345'678);
}

TEST_F(ActorOf, ARequestThatIsNotRunIsToldWhy) {
  total = Guard<int>{rt, 0, {.capacity = 1}};
  adder = actor_of(total, add);
  const Promise<void> release = block_guard();
  const auto withdrawn = request(adder, 1);
  EXPECT_THAT(text_of(error_in(request(adder, 1))), HasSubstr("no room"));
  total.cancel_queued();
  EXPECT_THAT(text_of(error_in(withdrawn)), HasSubstr("cancelled"));
  const auto closed_on = request(adder, 1);
  const auto last = total.close([](int& value) { return value; });
  EXPECT_EQ(error_in(closed_on), caf::sec::request_receiver_down);
  release.set();
  EXPECT_EQ(last.get(), 0);
}

TEST_F(ActorOf, ItEndsWhenTheGuardCloses) {
  const Promise<void> started;
  const caf::actor patient = actor_of(total, [started](int&, int x, const std::stop_token& token) {
    const Promise<void> stopped;
    const std::stop_callback on_stop{token, [&] { stopped.set(); }};
    started.set();
    stopped.future().wait();
    return x;
  });
  const auto interrupted = request(patient, 7);
  started.future().wait();
  self->monitor(adder);
  self->link_to(patient);
  total.close();
  EXPECT_EQ(value_in<int>(interrupted), 7);
  const auto down = next<caf::down_msg>(self);
  EXPECT_EQ(down.source, adder.address());
  EXPECT_FALSE(down.reason);
  EXPECT_EQ(next<caf::exit_msg>(self).source, patient.address());
  EXPECT_EQ(error_in(request(adder, 1)), caf::sec::request_receiver_down);
  EXPECT_TRUE(ending_of(actor_of(total, add)).ready());
}

TEST_F(ActorOf, AnExitEndsItAfterEarlierRequestsAndLeavesTheGuardOpen) {
  caf::anon_send_exit(adder, caf::exit_reason::normal);
  const auto ending = ending_of(adder);
  const Promise<void> release = block_guard();
  const auto earlier = request(adder, 1);
  self->send_exit(adder, caf::exit_reason::user_shutdown);
  EXPECT_EQ(error_in(request(adder, 10)), caf::sec::request_receiver_down);
  EXPECT_FALSE(ending.ready());
  release.set();
  EXPECT_EQ(ending.get(), caf::exit_reason::user_shutdown);
  EXPECT_EQ(value_in<int>(earlier), 1);
  EXPECT_EQ(sum(), 1);
}

TEST_F(ActorOf, EachRequestThatRacesWithItsEndIsRunOrRefused) {
  for (int round = 0; round < 40; ++round) {
    int counted = 0;
    const Guard<int> guard{rt, 0, {.finish = [&](int& value) { counted = value; }}};
    const caf::actor actor = actor_of(guard, add);
    std::atomic<int> served = 0;
    const auto send_until_refused = [&] {
      while (request(actor, 1).get().match_elements<int>()) ++served;
    };
    {
      const std::jthread first{send_until_refused};
      const std::jthread second{send_until_refused};
      served += request(actor, 1).get().match_elements<int>() ? 1 : 0;
      round % 2 == 0 ? guard.close() : caf::anon_send_exit(actor, caf::exit_reason::kill);
    }
    ending_of(actor).wait();
    guard.close();
    ASSERT_EQ(counted, served);
  }
}

TEST_F(ActorOf, ItKeepsItsGuardUntilNobodyCanReachIt) {
  const Promise<void> finished;
  caf::actor only = actor_of(Guard<int>{rt, 1, {.finish = [finished](int&) { finished.set(); }}}, add);
  EXPECT_EQ(value_in<int>(request(only, 1)), 2);
  self->monitor(only);
  only = nullptr;
  EXPECT_EQ(next<caf::down_msg>(self).reason, caf::exit_reason::unreachable);
  finished.future().get();
}

TEST_F(ActorOf, ARunsDownMessageHasItsEnding) {
  const auto reason_of = [&](const auto& future) {
    self->monitor(actor_of(rt, future));
    return next<caf::down_msg>(self).reason;
  };
  EXPECT_FALSE(reason_of((range(0, 1000) | sink::count()).run(rt)));
  EXPECT_THAT(text_of(reason_of((failing() | sink::ignore()).run(rt))), HasSubstr("boom"));

  const auto move_only = rt.spawn_blocking([] { return std::make_unique<int>(7); });
  EXPECT_FALSE(reason_of(move_only));
  EXPECT_EQ(*move_only.get(), 7);

  const auto cancelled = endless();
  const auto after_cancel = ending_of(actor_of(rt, cancelled));
  const auto after_shutdown = ending_of(actor_of(rt, (range(0, INT_MAX) | sink::ignore()).run(rt)));
  cancelled.cancel();
  EXPECT_EQ(after_cancel.get(), caf::exit_reason::user_shutdown);
  rt.shutdown(0s);
  EXPECT_THAT(text_of(after_shutdown.get()), HasSubstr("shut down"));
}

TEST_F(ActorOf, OnlyAnExitThatIsNotNormalCancelsTheRun) {
  const auto run = endless();
  const caf::actor watched = actor_of(rt, run);
  const auto linked_and_quit = [&](caf::exit_reason reason) {
    const auto link_and_quit = [reason](caf::event_based_actor* other, const caf::actor& to) {
      other->link_to(to);
      other->quit(reason);
    };
    self->wait_for(rt.actor_system().spawn(link_and_quit, watched));
  };
  linked_and_quit(caf::exit_reason::normal);
  EXPECT_EQ(error_in(request(watched, 1)), caf::sec::unexpected_message);
  EXPECT_FALSE(run.ready());
  linked_and_quit(caf::exit_reason::kill);
  EXPECT_THROW(run.get(), Cancelled);
  EXPECT_EQ(ending_of(watched).get(), caf::exit_reason::kill);
}

TEST_F(ActorOf, ALinkToAnActorThatHasFailedIsAnExit) {
  const caf::actor failed = actor_of(rt, (failing() | sink::ignore()).run(rt));
  ending_of(failed).wait();
  const Promise<void> release = block_guard();
  const auto queued = total.submit([](int&) {});
  const Promise<int> no_work_behind;
  for (const caf::actor& actor : {adder, actor_of(rt, queued), actor_of(rt, no_work_behind.future())}) {
#ifdef PENSTOCK_CAF_1
    actor->link_to(failed);
#else
    actor->add_link(caf::actor_cast<caf::abstract_actor*>(failed));
#endif
    EXPECT_THAT(text_of(ending_of(actor).get()), HasSubstr("boom"));
  }
  EXPECT_THROW(queued.get(), Cancelled);
}

TEST(ActorOfAndItsRuntime, TheActorsEndWithIt) {
  std::optional<Runtime> rt{std::in_place};
  const Guard<int> total{*rt, 0};
  const Promise<int> never_set;
  const caf::actor adder = actor_of(total, add);
  const auto of_guard = ending_of(adder);
  const auto of_promise = ending_of(actor_of(*rt, never_set.future()));
  rt.reset();
  ASSERT_TRUE(of_guard.ready() && of_promise.ready());
  EXPECT_THAT(text_of(of_guard.get()), HasSubstr("the runtime shut down"));
  EXPECT_THAT(text_of(of_promise.get()), HasSubstr("the runtime was destroyed"));
  EXPECT_THROW(actor_of(total, add), Error);

  testkit::VirtualRuntime virtual_time;
  EXPECT_THROW(actor_of(Guard<int>{virtual_time, 0}, add), Error);
}

TEST(ActorOfPublished, ServesAPlainCafProgram) {
  shop::Config config;
  caf::actor_system system{config};
  Runtime rt{system};
  const Guard<int> bolts{rt, 10};
  const caf::actor stock = actor_of(bolts, [](int& left, const shop::Order& order) {
    if (order.count > left) throw std::runtime_error{"too few"};
    return shop::Order{order.item, left -= order.count};
  });
  const auto port = system.middleman().publish(stock, 0, "127.0.0.1");
  ASSERT_TRUE(port);

  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  Child client{{folder / "embedding/plain_client", std::to_string(*port)}};
  EXPECT_EQ(client.read_line(), "7 bolts left");
  EXPECT_EQ(client.read_line(), "unexpected");
  EXPECT_THAT(client.read_line(), HasSubstr("too few"));
  EXPECT_EQ(client.read_line(), "5 bolts left");
  EXPECT_EQ(client.read_line(), "waiting");
  bolts.close();
  EXPECT_EQ(client.finish(), "down\nexit\n");
}

}  // namespace
}  // namespace penstock::actor_of_test

#pragma GCC diagnostic pop

#endif
