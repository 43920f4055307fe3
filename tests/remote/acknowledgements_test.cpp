#include <penstock/core/checkpoint/errors.hpp>
#include <penstock/flow/grouped.hpp>
#include <penstock/flow/map_concat.hpp>
#include <penstock/graph/also_to.hpp>
#include <support/durability.hpp>

#include <atomic>

#include "nodes.hpp"

namespace penstock::remote::acknowledgements_test {
namespace {

using Step = Flow<int, int>;

/// A sink whose commits wait until the test lets them through. Copies share it.
class Ledger {
 public:
  [[nodiscard]] Sink<int, Future<void>> sink() const { return sink::stage(Write{{}, state_}); }
  [[nodiscard]] int written() const { return state_->written; }
  [[nodiscard]] bool is_committing() const { return state_->is_committing; }
  void let_commit() const { state_->allowed.set(); }
  void fail_commit() const { state_->allowed.fail(std::make_exception_ptr(Error{"the disk is full"})); }

 private:
  struct State {
    std::atomic<int> written{0};
    std::atomic<bool> is_committing{false};
    Promise<void> allowed;
  };
  struct Write : Stage<int, void> {
    std::shared_ptr<State> state;

    Ack push(int /*x*/, auto& /*next*/) const { return ++state->written, Ack::more; }
    [[nodiscard]] Future<void> commit() const { return state->is_committing = true, state->allowed.future(); }
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

struct NeedsCheckpoints : Stage<int, int> {
  static constexpr bool needs_checkpoints = true;
  static Ack push(int x, auto& next) { return next.push(x); }
};

class RemoteAcknowledgements : public RemoteTest {
 protected:
  RemoteAcknowledgements() {
    for (Node* node : {&a, &b}) {
      offer_samples(*node);
      node->offer("numbers", [this] { return numbers_log.source(); });
      node->offer("ledger", [this] { return ledger.sink(); });
      node->offer("also to ledger", [this] { return Step{flow::also_to(ledger.sink().drop_value())}; });
      node->offer("threes", in_threes());
      node->offer("first two", Step{flow::take(2)});
      node->offer("window", Step{flow::stage(NeedsCheckpoints{})});
    }
  }

  static Step in_threes() {
    return flow::grouped(3) | flow::map_concat([](Ints three) { return three; });
  }
  Step at(const Node& node, const std::string& name) { return client.flow<int, int>(node.address(), name); }
  Source<int> far_numbers() { return client.source<int>(a.address(), "numbers"); }

  /// Each way for the numbers to reach the ledger by way of other nodes.
  std::vector<std::pair<std::string, std::function<Future<void>()>>> ways() {
    const auto from = [this](const Source<int>& source, const Sink<int, Future<void>>& sink) {
      return (source | sink).run(rt);
    };
    const auto through = [=, this](const Step& step) {
      return [=, this] { return from(numbers_log.source() | step, ledger.sink()); };
    };
    const auto into = [=, this](const Step& step) {
      return [=, this] { return from(numbers_log.source() | step, sink::ignore()); };
    };
    const Sink<int, Future<void>> far_ledger = client.sink<int>(b.address(), "ledger");
    const Workers workers{{a.address(), b.address()}};
    const auto by_key = [&](const char* name) {
      return flow::by_key(workers, std::identity{}, client.flow<int, int>(name));
    };
    return {
        {"a flow", through(at(a, "double"))},
        {"a direct link", through(at(a, "double") | at(b, "double"))},
        {"a link on one node", through(at(a, "double") | at(a, "double"))},
        {"a sink", [=, this] { return from(numbers_log.source(), far_ledger); }},
        {"a sink in a flow", into(at(a, "also to ledger") | at(b, "double"))},
        {"a source", [=, this] { return from(far_numbers(), ledger.sink()); }},
        {"a source linked to a sink", [=, this] { return from(far_numbers(), far_ledger); }},
        {"shards", through(by_key("double"))},
        {"sinks in shards", into(by_key("also to ledger"))},
        {"a spread", through(client.spread<int, int>(workers, "double"))},
        {"a repeatable spread",
         through(client.spread<int, int>(workers, "double", {.ordered = false, .repeatable = true}))},
        {"sinks in a spread", into(client.spread<int, int>(workers, "also to ledger", {.ordered = false}))}};
  }

  bool is_acknowledged(int count) {
    return comes_true([&] { return numbers_log.acknowledged() == count; });
  }
  /// Whatever was on its way between the nodes has arrived by then.
  void go_there_and_back() {
    for (int round = 0; round < 2; ++round) collect(range(0, 1) | at(a, "double") | at(b, "double"));
  }

  NumberLog numbers_log;
  Ledger ledger;
  Runtime there{{.threads = 2}};
  Node a{there, {.port = 0}};
  Node b{there, {.port = 0, .limits = {.window_elements = 8}}};
};

TEST_F(RemoteAcknowledgements, ComeOnceTheSinkHasCommitted) {
  for (const auto& [name, run] : ways()) {
    SCOPED_TRACE(name);
    numbers_log = NumberLog{};
    ledger = Ledger{};
    const Future<void> done = run();
    numbers_log.extend_to(5);
    ASSERT_TRUE(comes_true([&] { return ledger.written() == 5 && ledger.is_committing(); }));
    go_there_and_back();
    EXPECT_EQ(numbers_log.acknowledged(), 0);
    ledger.let_commit();
    ASSERT_TRUE(is_acknowledged(5));

    numbers_log.extend_to(200, true);
    ASSERT_TRUE(done.wait_for(20s));
    EXPECT_FALSE(done.error());
    ASSERT_TRUE(is_acknowledged(200));
  }
}

TEST_F(RemoteAcknowledgements, NeverComeIfACommitFails) {
  for (const auto& [name, run] : ways()) {
    SCOPED_TRACE(name);
    numbers_log = NumberLog{};
    ledger = Ledger{};
    ledger.fail_commit();
    numbers_log.extend_to(5);
    EXPECT_THAT(failure<Error>(run()), HasSubstr("the disk is full"));
    go_there_and_back();
    EXPECT_EQ(numbers_log.acknowledged(), 0);
  }
}

TEST_F(RemoteAcknowledgements, WaitBehindAPartialBatchUntilTheEnd) {
  const std::vector<std::function<Source<int>()>> sources{
      [&] { return numbers_log.source() | at(a, "threes"); },
      [&] { return numbers_log.source() | at(a, "double") | in_threes(); },
      [&] { return far_numbers() | in_threes(); }, [&] { return far_numbers() | at(b, "threes"); }};
  for (const auto& source : sources) {
    numbers_log = NumberLog{};
    std::atomic<int> seen = 0;
    const auto done = (source() | sink::for_each([&](int) { ++seen; })).run(rt);
    numbers_log.extend_to(3);
    ASSERT_TRUE(is_acknowledged(3));
    numbers_log.extend_to(5);
    go_there_and_back();
    EXPECT_EQ(numbers_log.acknowledged(), 3);
    numbers_log.extend_to(5, true);
    done.get();
    EXPECT_EQ(seen, 5);
    EXPECT_TRUE(is_acknowledged(5));
  }
}

TEST_F(RemoteAcknowledgements, ACancelEndsTheStreamAndCoversNothingUnread) {
  const std::vector<std::function<Source<int>()>> sources{
      [&] { return numbers_log.source() | at(a, "first two"); },
      [&] { return numbers_log.source() | at(a, "double") | flow::take(2); },
      [&] { return far_numbers() | flow::take(2); }};
  for (const auto& source : sources) {
    numbers_log = NumberLog{};
    numbers_log.extend_to(1000);
    EXPECT_EQ(collect(source()).size(), 2U);
    go_there_and_back();
    EXPECT_LE(numbers_log.acknowledged(), 2);
  }
}

TEST_F(RemoteAcknowledgements, GoOnWhenARepeatableWorkerIsLost) {
  PeerProcess doomed;
  const Workers workers{{a.address(), doomed.address()}};
  Ints results;
  const auto done = (numbers_log.source() | client.spread<int, int>(workers, "double", {.repeatable = true}) |
                     sink::for_each([&](int x) {
                       results.push_back(x);
                     })).run(rt);
  numbers_log.extend_to(100);
  ASSERT_TRUE(is_acknowledged(100));
  numbers_log.extend_to(300);
  doomed.kill();
  ASSERT_TRUE(is_acknowledged(300));
  numbers_log.extend_to(300, true);
  done.get();
  EXPECT_EQ(results, numbers(0, 600, 2));
}

TEST_F(RemoteAcknowledgements, AWindowOnAnotherNodeIsRefusedOnlyBehindThem) {
  EXPECT_EQ(collect(range(0, 3) | at(a, "window")), numbers(0, 3));
  EXPECT_THAT(failure<CannotSave>(start(rt, numbers_log.source() | at(a, "window"))),
              AllOf(HasSubstr(a.address()), HasSubstr("acknowledgements_test.cpp")));
}

}  // namespace
}  // namespace penstock::remote::acknowledgements_test
