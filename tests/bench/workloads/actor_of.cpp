// A CAF actor keeps a number of requests open on an actor that adds one. That one is a guard's
// `actor_of`; by hand, it is a plain CAF actor with a thread of its own, as a guard has.
#include <penstock/interop/actor_of.hpp>
#include <penstock/runtime/detail/caf_compat.hpp>

#include <caf/event_based_actor.hpp>

#include <functional>
#include <future>

#include "workload.hpp"

namespace bench {
namespace {

using namespace penstock;

struct Job {
  caf::actor adder;
  i64 requests;
  i64 sent = 0;
  i64 answered = 0;
  i64 total = 0;
  std::promise<void> done{};
};

void send_next(caf::event_based_actor* self, Job* job) {
  if (job->sent == job->requests) return;
  detail::caf_compat::request(*self, job->adder, job->sent++).then([self, job](i64 answer) {
    job->total += answer;
    ++job->answered == job->requests ? job->done.set_value() : send_next(self, job);
  });
}

void time_requests(Runtime& rt, const caf::actor& adder, int in_flight, i64 requests) {
  const auto client = [in_flight](caf::event_based_actor* self, const std::shared_ptr<Job>& job) {
    self->attach_functor([job] {});  // the job lasts as long as the actor
    for (int i = 0; i < in_flight; ++i) send_next(self, job.get());
  };
  peer::time(requests, "ns/request", [&] {
    const auto job = std::make_shared<Job>(Job{adder, requests});
    rt.actor_system().spawn(client, job);
    job->done.get_future().wait();
    return job->total;
  });
}

void through_a_guard(int in_flight, i64 requests) {
  Runtime rt;
  time_requests(rt, actor_of(Guard<i64>{rt, 1}, [](const i64& step, i64 x) { return x + step; }), in_flight,
                requests);
}

void through_an_actor(int in_flight, i64 requests) {
  Runtime rt;
  const auto adder = [](i64 step) { return caf::behavior{[step](i64 x) { return x + step; }}; };
  time_requests(rt, rt.actor_system().spawn<caf::detached>(adder, 1), in_flight, requests);
}

Workload requests(int in_flight) {
  return {.name = "actor_of" + std::to_string(in_flight),
          .size = 10'000,
          .penstock = std::bind_front(through_a_guard, in_flight),
          .checksum = [](i64 count) { return count * (count + 1) / 2; },
          .by_hand = std::bind_front(through_an_actor, in_flight)};
}

const Registration actor_of1{requests(1)};
const Registration actor_of64{requests(64)};

}  // namespace
}  // namespace bench
