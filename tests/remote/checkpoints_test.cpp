#include <penstock/core/checkpoint/errors.hpp>
#include <penstock/flow/fold.hpp>
#include <support/durability.hpp>

#include <map>

#include "nodes.hpp"

namespace penstock::remote::checkpoints_test {
namespace {

using Step = Flow<int, int>;

int key_of(int x) { return x % 10; }
Step summed() { return flow::scan(0, std::plus{}); }

/// Emits how often it has seen the key of each element. Each key has so many bytes of state besides.
struct CountKeys : Stage<int, int> {
  using State = std::pair<int, std::string>;

  std::size_t ballast = 0;
  std::map<int, State> keys{};

  Ack push(int x, auto& next) {
    State& state = keys[key_of(x)];
    state.second.resize(ballast, 'x');
    return next.push(++state.first);
  }
  void persist(Archive& archive) {
    const auto each = [&](auto put) {
      for (const auto& [key, state] : keys) put(key, state);
    };
    archive.by_key<int, State>(each, [&](int key, State state) { keys[key] = std::move(state); });
  }
};
Step counted(std::size_t ballast) { return flow::stage(CountKeys{{}, ballast}); }

/// Passes `allowed` elements, and then takes no more.
struct Stall : Stage<int, int> {
  static constexpr bool stateless = true;
  int allowed = 0;

  Ack ready(auto& next) { return allowed > 0 ? next.ready() : Ack::pause; }
  Ack push(int x, auto& next) { return next.push(x), --allowed, ready(next); }
};
Step stalling_after(int allowed) { return flow::stage(Stall{{}, allowed}); }

class RemoteCheckpoints : public RemoteTest {
 protected:
  RemoteCheckpoints() {
    for (Node* node : {&a, &b, &c}) {
      node->offer("numbers", [this] { return numbers_log.source(); });
      node->offer("double", Step{flow::map([](int x) { return 2 * x; })});
      node->offer("sums", summed());
      node->offer("total", Step{flow::fold(0, std::plus{})});
      node->offer("all", Sink<int, Future<Ints>>{sink::to_vector()});
      node->offer("counts", counted);
      node->offer("secret", Step{flow::map([sum = 0](int x) mutable { return sum += x; })});
    }
  }

  Step at(const Node& node, const std::string& name) { return client.flow<int, int>(node.address(), name); }
  Step counts_on(const std::vector<std::string>& addresses, std::size_t ballast = 0) {
    return flow::by_key(Workers{addresses}, key_of, client.flow<int, int>("counts").with(ballast));
  }
  Runnable<Future<Ints>> through(const Step& step) { return numbers_log.source() | step | sink::to_vector(); }

  /// Runs until that many numbers are saved, takes two more, and crashes.
  void crash_after(int end, const Runnable<Future<Ints>>& stream) {
    const auto result = stream.run(rt, saves);
    numbers_log.extend_to(end);
    ASSERT_TRUE(comes_true([&] { return numbers_log.acknowledged() == end || result.ready(); }))
        << log.text();
    ASSERT_FALSE(result.ready()) << describe(result.error());
    numbers_log.extend_to(end + 2);
    result.cancel();
    result.wait();
  }
  Ints finish_at(int end, const Runnable<Future<Ints>>& stream) {
    numbers_log.extend_to(end, true);
    return stream.run(rt, saves).get();
  }
  void start_afresh() {
    numbers_log = NumberLog{};
    saves = SavesInMemory{{.every = 2ms}};
  }

  NumberLog numbers_log;
  SavesInMemory saves{{.every = 2ms}};
  Runtime there{{.threads = 2}};
  Node a{there, {.port = 0}};
  Node b{there, {.port = 0, .limits = {.window_elements = 8}}};
  Node c{there, {.port = 0, .limits = {.state = 1 << 20}}};
};

TEST_F(RemoteCheckpoints, ARunGoesOnWithTheStateOfOtherNodes) {
  const Workers workers{{a.address(), b.address()}};
  const Step doubled = flow::map([](int x) { return 2 * x; });
  const std::vector<std::tuple<const char*, std::function<Runnable<Future<Ints>>()>, Step>> cases{
      {"a flow", [&] { return through(at(a, "sums")); }, summed()},
      {"two in a row", [&] { return through(at(a, "sums") | at(b, "total")); },
       summed() | flow::fold(0, std::plus{})},
      {"a sink", [&] { return numbers_log.source() | summed() | client.sink<int, Ints>(b.address(), "all"); },
       summed()},
      {"shards", [&] { return through(counts_on(workers.addresses())); }, counted(0)},
      {"a spread", [&] { return through(client.spread<int, int>(workers, "double")); }, doubled}};
  for (const auto& [name, stream, at_home] : cases) {
    SCOPED_TRACE(name);
    start_afresh();
    crash_after(40, stream());
    crash_after(70, stream());
    EXPECT_EQ(finish_at(100, stream()), collect(range(0, 100) | at_home));
  }
}

TEST_F(RemoteCheckpoints, ASourceGoesOnFromItsPlaceAndIsAcknowledged) {
  const auto stream = client.source<int>(a.address(), "numbers") | summed() | sink::to_vector();
  crash_after(40, stream);
  EXPECT_EQ(finish_at(100, stream), collect(range(0, 100) | summed()));
  EXPECT_TRUE(comes_true([&] { return numbers_log.acknowledged() == 100; }));
}

TEST_F(RemoteCheckpoints, WhatIsOnItsWayToAStalledConsumerIsSaved) {
  const Node narrow{rt, {.limits = {.window_elements = 8}}};
  const Step sums = narrow.flow<int, int>(a.address(), "sums");
  crash_after(50, through(sums | stalling_after(3)));
  crash_after(90, through(sums | stalling_after(55)));
  EXPECT_EQ(finish_at(100, through(sums)), collect(range(0, 100) | summed()));
}

TEST_F(RemoteCheckpoints, StateByKeyIsDealtToAnotherNumberOfWorkers) {
  constexpr std::size_t ballast = 50'000;  // so that it takes several frames
  crash_after(40, through(counts_on({a.address()}, ballast)));
  crash_after(70, through(counts_on({a.address(), b.address(), c.address()}, ballast)));
  EXPECT_EQ(finish_at(100, through(counts_on({c.address(), a.address()}, ballast))),
            collect(range(0, 100) | counted(0)));
}

TEST_F(RemoteCheckpoints, AShutdownSavesAndSumsNothingUp) {
  {
    Runtime leaving{{.threads = 2}};
    const auto result = through(at(a, "total")).run(leaving, saves);
    numbers_log.extend_to(40);
    ASSERT_TRUE(comes_true([&] { return numbers_log.acknowledged() == 40; }));
    leaving.shutdown(20s);
    EXPECT_EQ(result.get(), Ints{});
  }
  EXPECT_EQ(finish_at(100, through(at(a, "total"))), Ints{4950});
}

TEST_F(RemoteCheckpoints, WhatAWorkerCannotSaveIsRefusedByNameAndLine) {
  const auto outcome = [&](const Step& step) { return through(step).run(rt, SavesInMemory{}); };
  const Workers workers{{a.address()}};
  numbers_log.extend_to(9, true);
  EXPECT_THAT(failure<CannotSave>(outcome(at(a, "secret"))),
              AllOf(HasSubstr(a.address()), HasSubstr("flow::map at checkpoints_test.cpp:")));
  EXPECT_THAT(failure<CannotSave>(outcome(client.spread<int, int>(workers, "secret"))),
              HasSubstr("flow::by_key"));
  EXPECT_THROW(outcome(client.spread<int, int>(workers, "double", {.ordered = false})), CannotSave);
  EXPECT_EQ(outcome(at(a, "secret").forgettable()).get().size(), 9U);
  EXPECT_THAT(failure<Refused>((client.source<int>(a.address(), "nothing") | sink::ignore()).run(rt, saves)),
              HasSubstr("does not offer"));
}

TEST_F(RemoteCheckpoints, ASaveThatAWorkerCannotTakeIsLeftAsItIs) {
  crash_after(40, through(counts_on({a.address()}, 200'000)));
  const auto before = saves.all();
  EXPECT_THAT(failure<RemoteError>(through(counts_on({c.address()})).run(rt, saves)),
              HasSubstr("raise limits.state"));
  const Step sums = flow::by_key(Workers{{a.address()}}, key_of, client.flow<int, int>("sums"));
  EXPECT_THAT(failure<SaveDoesNotFit>(through(sums).run(rt, saves)), HasSubstr("flow::scan"));
  EXPECT_EQ(saves.all(), before);
}

}  // namespace
}  // namespace penstock::remote::checkpoints_test
