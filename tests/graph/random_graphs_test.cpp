// Random graphs against a model of their elements: undisturbed, and with a failure or a cancel in a step.
#include <graph/random_graph.hpp>
#include <graph/seeds.hpp>

#include <optional>

namespace penstock::random_graph {
namespace {

/// What befalls a run.
struct Mishap {
  enum Kind { none, failure, cancel, early_end } kind = none;
  int at = -1;  // the step; for an early end, how many elements are taken
};

/// The graph of a seed. Each run is on `threads`, or else on virtual time with its actors shuffled.
class Trial {
 public:
  Trial(unsigned seed, int deepest, int most_inputs, Engine* threads = nullptr)
      : seed_(seed), threads_(threads), maker_(seed, hand_), piece_(maker_.piece(1 + maker_.below(deepest))) {
    Ints input(static_cast<std::size_t>(maker_.below(most_inputs + 1)));
    for (int& x : input) x = maker_.below(100);
    source_ = items(input) | maker_.spy() | piece_.flow | maker_.spy();
    expected_ = each(input, piece_.model);
    if (!piece_.ordered) std::ranges::sort(expected_);
    play({});
    steps = hand_->steps();
  }

  void play(Mishap mishap) {
    if (testing::Test::HasFailure()) return;
    SCOPED_TRACE(testing::Message{} << "seed " << seed_ << ", mishap " << mishap.kind << " at " << mishap.at);
    const long holders = hand_.use_count();
    const long alive = Item::alive;
    std::optional<testkit::VirtualRuntime> own;
    if (threads_ == nullptr) own.emplace(testkit::VirtualOptions{.shuffle = seed_});
    run(own ? *own : *threads_, mishap);
    if (testing::Test::HasFailure()) return;
    EXPECT_EQ(hand_.use_count(), holders) << "a stage outlived its run";
    EXPECT_EQ(Item::alive, alive) << "an element outlived its run";
  }

  void play_each_mishap_once() {
    play({Mishap::failure, maker_.below(steps + 1)});
    play({Mishap::cancel, maker_.below(steps + 1)});
    play({Mishap::early_end, maker_.below(outputs() + 1)});
  }

  [[nodiscard]] int outputs() const { return static_cast<int>(expected_.size()); }
  int steps = 0;  // of the undisturbed run

 private:
  void run(Engine& rt, Mishap mishap) {
    const Promise<void> struck;
    hand_->begin(rt, mishap.kind == Mishap::early_end ? -1 : mishap.at, [struck, mishap] {
      struck.set();
      if (mishap.kind == Mishap::failure) throw Boom{};
    });
    const int most = mishap.kind == Mishap::early_end ? mishap.at : outputs() + 1;
    const auto seen = std::make_shared<Ints>();
    const auto note = [seen](const Item& x) { seen->push_back(x.value); };
    const auto done = (source_ | flow::take(most) | sink::for_each(note)).run(rt);
    if (mishap.kind == Mishap::cancel)
      struck.future().on_ready([done](const auto& /*struck*/) { done.cancel(); });

    ASSERT_TRUE(done.wait_for(20s)) << "it hangs";
    for (auto sides = hand_->take_futures(); !sides.empty(); sides = hand_->take_futures()) {
      for (const Future<void>& side : sides) {
        ASSERT_TRUE(side.wait_for(20s)) << "the future of a side branch was left open";
        EXPECT_FALSE(holds<Deadlock>(side.error())) << describe(side.error());
      }
    }
    rt.wait();
    for (const Future<void>& late : hand_->take_futures()) EXPECT_TRUE(late.ready());

    if (const std::exception_ptr error = done.error()) {
      const bool is_ours = mishap.kind == Mishap::failure ? holds<Boom>(error) : holds<Cancelled>(error);
      EXPECT_TRUE(struck.future().ready() && is_ours) << describe(error);
    } else {  // a side branch may fail, or a cancel come, after the main one has had everything
      EXPECT_EQ(seen->size(), std::min(most, outputs())) << "an element was lost or repeated";
    }
    expect_part_of_the_model(*seen);
  }

  void expect_part_of_the_model(Ints seen) const {
    if (!piece_.ordered) std::ranges::sort(seen);
    const bool fits = piece_.ordered ? std::ranges::mismatch(seen, expected_).in1 == seen.end()
                                     : std::ranges::includes(expected_, seen);
    EXPECT_TRUE(fits) << testing::PrintToString(seen) << " is no part of "
                      << testing::PrintToString(expected_);
  }

  unsigned seed_;
  Engine* threads_;
  std::shared_ptr<Stagehand> hand_ = std::make_shared<Stagehand>();
  Maker maker_;
  Piece piece_;
  Source<Item> source_ = items({});
  Ints expected_;
};

TEST(RandomGraphs, MatchTheirModelInAnyOrderOfActors) {
  for_each_seed(200, [](unsigned seed) { Trial{seed, 4, 11}.play_each_mishap_once(); });
}

TEST(RandomGraphs, DoNotTakeACycleThatNobodyReadsAnyMoreForADeadlock) {
  Trial{7421, 4, 11}.play({Mishap::early_end, 8});
}

TEST(RandomGraphs, DoNotSpinWhereTwoFanInsOfOneActorWait) { EXPECT_GT((Trial{77021, 4, 11}.steps), 0); }

TEST(RandomGraphs, SurviveAMishapInEveryStep) {
  for_each_seed(100, [](unsigned seed) {
    Trial trial{seed, 2, 4};
    for (int step = 0; step < trial.steps; ++step) {
      trial.play({Mishap::failure, step});
      trial.play({Mishap::cancel, step});
    }
    for (int taken = 0; taken <= trial.outputs(); ++taken) trial.play({Mishap::early_end, taken});
  });
}

TEST(RandomGraphs, MatchTheirModelOnThreads) {
  Runtime rt{{.threads = 3}};
  for_each_seed(100, [&](unsigned seed) { Trial{seed, 4, 11, &rt}.play_each_mishap_once(); });
}

}  // namespace
}  // namespace penstock::random_graph
