// CAF 0.17 as a benchmark peer: its own streams, and plain actor messages.
//
//   caf_peer WORKLOAD [SIZE]
//
// Streams: boundary1, boundary3, materialize. SIZE is the credit round interval in microseconds.
// Messages: guard1, guard64 (asked from an outside thread), guard1_actor, guard64_actor (asked
// from an actor), latency, and remote (one element a message over loopback; SIZE is the number of
// unacknowledged elements, 1024 unless given). Only the *_actor guards use priorities, of which
// a mailbox has two.

#include "peer.hpp"

#include <caf/all.hpp>
#include <caf/io/all.hpp>

#include <future>
#include <memory>

using namespace peer;

namespace {

using self_ptr = caf::event_based_actor*;
using result_ptr = std::shared_ptr<std::promise<i64>>;

constexpr i64 tasks = 10'000;

struct config : caf::actor_system_config {
  config() {
    add_message_type<std::vector<i64>>("vector<i64>");
    if (workload == "remote") {
      load<caf::io::middleman>();
    } else if (size > 0) {
      stream_credit_round_interval = std::chrono::microseconds{size};
      stream_max_batch_delay = std::min(stream_max_batch_delay, stream_credit_round_interval);
    }
  }
};

// Hands `start` a promise and waits until an actor has fulfilled it.
template <class Start>
i64 await(Start start) {
  auto result = std::make_shared<std::promise<i64>>();
  auto future = result->get_future();
  start(result);
  return future.get();
}

// ---- Streams ----

void mixed_range(self_ptr self, caf::actor next, i64 first, i64 end) {
  caf::attach_stream_source(
      self, next, [=](i64& i) { i = first; },
      [=](i64& i, caf::downstream<i64>& out, std::size_t demand) {
        for (; demand > 0 && i < end; --demand) out.push(mix(i++));
      },
      [=](const i64& i) { return i == end; });
}

template <class Step>
caf::actor spawn_stage(caf::actor_system& system, Step step) {
  return system.spawn([=](self_ptr self) -> caf::behavior {
    return {[=](caf::stream<i64> in) {
      return caf::attach_stream_stage(
          self, in, [](caf::unit_t&) {},
          [=](caf::unit_t&, caf::downstream<i64>& out, i64 x) { step(out, x); });
    }};
  });
}

template <class Fold>
caf::actor spawn_sink(caf::actor_system& system, result_ptr result, Fold fold) {
  return system.spawn([=](self_ptr self) -> caf::behavior {
    return {[=](caf::stream<i64> in) {
      return caf::attach_stream_sink(
          self, in, [](i64& total) { total = 0; }, [=](i64& total, i64 x) { total = fold(total, x); },
          [=](i64& total, const caf::error&) { result->set_value(total); });
    }};
  });
}

caf::actor spawn_sum(caf::actor_system& system, result_ptr result) {
  return spawn_sink(system, result, [](i64 total, i64 x) { return add(total, x); });
}

i64 boundary1(caf::actor_system& system) {
  return await([&](result_ptr result) {
    auto sink =
        spawn_sink(system, result, [](i64 total, i64 x) { return keep(x) ? add(total, add(x, 1)) : total; });
    system.spawn(mixed_range, sink, i64{0}, i64{elements});
  });
}

i64 boundary3(caf::actor_system& system) {
  return await([&](result_ptr result) {
    auto filter = spawn_stage(system, [](caf::downstream<i64>& out, i64 x) {
      if (keep(x)) out.push(x);
    });
    auto map = spawn_stage(system, [](caf::downstream<i64>& out, i64 x) { out.push(add(x, 1)); });
    system.spawn(mixed_range, spawn_sum(system, result) * map * filter, i64{0}, i64{elements});
  });
}

// A stream needs two actors at least, so the source and the map share one. A pass has fewer
// streams than in the other peers, as each takes milliseconds; the checksum differs accordingly.
void materialize(caf::actor_system& system) {
  constexpr i64 streams = 20;
  time(streams, "ns/stream", [&] {
    i64 total = 0;
    for (i64 i = 0; i < streams; ++i)
      total = add(total, await([&](result_ptr result) {
                    system.spawn(mixed_range, spawn_sum(system, result), i, i + 1);
                  }));
    return total;
  });
}

// ---- Messages ----

caf::behavior guard() {
  return {[](i64 number) { return number; }};
}

void guard_from_thread(caf::actor_system& system, i64 in_flight) {
  auto server = system.spawn(guard);
  caf::scoped_actor self{system};
  time(tasks, "ns/task", [&] {
    i64 total = 0;
    for (i64 sent = 0, answered = 0; answered < tasks; ++answered) {
      for (; sent < tasks && sent - answered < in_flight; ++sent) self->send(server, sent);
      self->receive([&](i64 number) { total += number; });
    }
    return total;
  });
}

struct client_state {
  i64 sent = 0, answered = 0, total = 0;
};

void ask(caf::stateful_actor<client_state>* self, const caf::actor& server, const result_ptr& result) {
  auto on_reply = [=](i64 number) {
    self->state.total += number;
    if (++self->state.answered == tasks)
      result->set_value(self->state.total);
    else if (self->state.sent < tasks)
      ask(self, server, result);
  };
  i64 number = self->state.sent++;
  if ((number & 3) == 0)
    self->request<caf::message_priority::high>(server, caf::infinite, number).then(on_reply);
  else
    self->request(server, caf::infinite, number).then(on_reply);
}

void guard_from_actor(caf::actor_system& system, i64 in_flight) {
  auto server = system.spawn(guard);
  time(tasks, "ns/task", [&] {
    return await([&](result_ptr result) {
      system.spawn([=](caf::stateful_actor<client_state>* self) {
        for (i64 i = 0; i < in_flight; ++i) ask(self, server, result);
      });
    });
  });
}

// Each element is stamped in one actor and read in the next.
void latency(caf::actor_system& system) {
  std::vector<i64> delays;
  auto sink = system.spawn([&]() -> caf::behavior {
    return {[&](i64 stamp) { delays.push_back(now() - stamp); }, [](caf::close_atom) { return true; }};
  });
  auto source = system.spawn([=](self_ptr self) -> caf::behavior {
    return {[=](caf::tick_atom) { self->send(sink, now()); },
            [=](caf::close_atom close) { return self->delegate(sink, close); }};
  });
  caf::scoped_actor self{system};
  time_latency([&] { caf::anon_send(source, caf::tick_atom::value); },
               [&] {
                 self->send(source, caf::close_atom::value);
                 self->receive([](bool) {});
                 return delays;
               });
}

// Two actor systems in this process. The sink acknowledges every half window.
void remote(caf::actor_system& system) {
  constexpr i64 count = 50'000;
  const i64 half_window = std::max<i64>(1, (size > 0 ? size : 1024) / 2);
  config other_config;
  caf::actor_system other{other_config};
  auto sink = other.spawn([]() -> caf::behavior {
    auto total = std::make_shared<i64>(0);
    return {[=](i64 x) { *total += x; }, [](caf::ok_atom ok) { return ok; },
            [=](caf::get_atom) { return std::exchange(*total, 0); }};
  });
  auto port = other.middleman().publish(sink, 0, "127.0.0.1");
  auto proxy = port ? system.middleman().remote_actor("127.0.0.1", *port) : port.error();
  if (!proxy) {
    std::fprintf(stderr, "%s\n", system.render(proxy.error()).c_str());
    std::_Exit(1);
  }
  caf::scoped_actor self{system};
  time(count, "ns/element", [&] {
    int open = 0;
    for (i64 i = 0; i < count;) {
      for (i64 end = std::min(count, i + half_window); i < end; ++i) caf::anon_send(*proxy, i);
      self->send(*proxy, caf::ok_atom::value);
      for (++open; open > (i < count ? 1 : 0); --open) self->receive([](caf::ok_atom) {});
    }
    i64 total = 0;
    self->send(*proxy, caf::get_atom::value);
    self->receive([&](i64 sum) { total = sum; });
    return total;
  });
  std::_Exit(0);
}

}  // namespace

int main(int argc, char** argv) {
  parse("caf017", argc, argv);
  config settings;
  caf::actor_system system{settings};
  if (workload == "boundary1")
    time_elements([&] { return boundary1(system); });
  else if (workload == "boundary3")
    time_elements([&] { return boundary3(system); });
  else if (workload == "materialize")
    materialize(system);
  else if (workload == "guard1" || workload == "guard64")
    guard_from_thread(system, workload == "guard1" ? 1 : 64);
  else if (workload == "guard1_actor" || workload == "guard64_actor")
    guard_from_actor(system, workload == "guard1_actor" ? 1 : 64);
  else if (workload == "latency")
    latency(system);
  else if (workload == "remote")
    remote(system);
  else
    return unknown_workload();
  std::_Exit(0);
}
