// The law of endings, on random graphs: each element that a source has accepted reaches the sink, or is
// dropped by an operator that is there to drop it, or the run's future fails.
#include <graph/random_graph.hpp>
#include <graph/seeds.hpp>
#include <penstock/core/scheduler/island.hpp>
#include <penstock/flow/throttle.hpp>
#include <penstock/flow/timeout.hpp>
#include <penstock/graph/signalled.hpp>
#include <penstock/source/lazy.hpp>
#include <penstock/source/queue.hpp>

namespace penstock::random_graph {
namespace {

/// A graph that a queue feeds, with side inputs, and nested in other operators.
class Service {
 public:
  explicit Service(unsigned seed)
      : seed_(seed), maker_(seed, hand_), piece_(maker_.piece(1 + maker_.below(2))) {
    accepted_.resize(1 + static_cast<std::size_t>(maker_.below(5)));
    for (int& x : accepted_) x = maker_.below(100);
    expected_ = each(accepted_, piece_.model);
    std::ranges::sort(expected_);
    const auto fill = [this](const SourceQueue<Item>& queue) {
      for (const int x : accepted_) offered_.push_back(queue.try_offer(Item{x}));
      queue_ = queue;
      return NotUsed{};
    };
    source_ = Source<Item>{source::queue<Item>(9).map_materialized(fill)} | maker_.spy();
    source_ = steered(nested(steered(source_) | piece_.flow));
  }

  enum class Mishap { none, shutdown, timeout };

  /// Returns whether the run has succeeded. Shutdown begins in step number `at`, or else when all is at rest.
  bool play(Mishap mishap, int at) {
    SCOPED_TRACE(testing::Message{} << "seed " << seed_ << ", mishap " << static_cast<int>(mishap) << " at "
                                    << at << shape_);
    testkit::VirtualRuntime rt{{.shuffle = seed_}};
    const Promise<Item> expired;
    hand_->begin(rt, at, [&, mishap] {
      if (mishap == Mishap::timeout)
        return void(expired.fail(std::make_exception_ptr(StreamTimeout{"late"})));
      for (const auto& run : rt.runs()) run->drain();
    });
    offered_.clear();
    unused_ = Subject<Item>{};
    Ints seen;
    const auto note = [&](const Item& x) { seen.push_back(x.value); };
    const auto done =
        (source_ | flow::take_until(source::future(expired.future())) | maker_.spy() | sink::for_each(note))
            .run(rt);
    rt.clock().advance(50ms);
    const bool in_time = rt.shutdown(5s);
    queue_.reset();
    hand_->take_futures();
    steps = hand_->steps();

    EXPECT_TRUE(in_time) << "shutdown does not drain it";
    EXPECT_FALSE(holds<Deadlock>(done.error())) << describe(done.error());
    std::ranges::sort(seen);
    EXPECT_TRUE(std::ranges::includes(expected_, seen)) << testing::PrintToString(seen);
    if (done.error()) return false;
    EXPECT_EQ(seen, offered_.empty() ? Ints{} : expected_) << "it succeeded";
    return true;
  }

  int steps = 0;  // of the last run

 private:
  static Source<Item> ticks() {
    return source::tick(1ms) | flow::map([](auto /*n*/) { return Item{0}; });
  }
  static Source<Item> silence() { return ticks() | flow::ignore_elements(); }

  int choose(const char* what, int ways) {
    const int way = maker_.below(ways);
    shape_ += std::string{", "} + what + ' ' + std::to_string(way);
    return way;
  }

  /// With a side input, or a timer, that drops nothing.
  Source<Item> steered(const Source<Item>& main) {
    const auto own = [](const Item& x, const Item& /*tick*/) { return x; };
    const auto other = [](const Item& /*tick*/, const Item& x) { return x; };
    const Source<Item> pace = maker_.below(2) == 0 ? ticks() : ticks().async();
    switch (choose("steered", 10)) {
      case 0:
        return main | flow::zip_with(pace, own);
      case 1:
        return pace | flow::zip_with(main, other);
      case 2:
        return main | flow::with_latest_from(pace, own);
      case 3:
        return main | flow::grouped_until(pace, 2) | flow::map_concat(std::identity{});
      case 4:
        return main | flow::take_until(source::from_materializer(
                          [this](Materializer& /*run*/) { return unused_.source(); }));
      case 5:
        return main | flow::merge(silence(), {.eager_complete = maker_.below(2) == 0});
      case 6:
        return main | flow::idle_timeout(1h);
      case 7:
        return main | flow::throttle(1, 10us);
      default:
        return main;
    }
  }

  /// As the inner source of an endless one, or beside one.
  Source<Item> nested(const Source<Item>& inner) {
    const auto once = ints({0}) | flow::concat(Source<int>{source::never<int>()});
    const auto open = [inner](int /*x*/) { return inner; };
    switch (choose("nested", 7)) {
      case 0:
        return once | flow::switch_map(open);
      case 1:
        return once | flow::flat_map_concat(open);
      case 2:
        return ints({0, 1}) | flow::flat_map_merge(2, [inner](int x) { return x == 0 ? silence() : inner; });
      case 3:
        return source::merge(silence(), inner.async());
      case 4:
        return source::lazy_source([inner] { return inner; });
      default:
        return inner;
    }
  }

  unsigned seed_;
  std::string shape_;
  std::shared_ptr<Stagehand> hand_ = std::make_shared<Stagehand>();
  Maker maker_;
  Piece piece_;
  Subject<Item> unused_;
  Source<Item> source_ = items({});
  std::optional<SourceQueue<Item>> queue_;
  std::vector<Offer> offered_;
  Ints accepted_;
  Ints expected_;
};

TEST(LawOfEndings, HoldsWithAShutdownOrATimeoutInEveryStep) {
  long shutdowns = 0;
  long drained = 0;
  for_each_seed(200, [&](unsigned seed) {
    Service service{seed};
    service.play(Service::Mishap::none, -1);
    for (int step = 0, steps = service.steps; step < steps && !testing::Test::HasFailure(); ++step) {
      ++shutdowns;
      drained += service.play(Service::Mishap::shutdown, step) ? 1 : 0;
      service.play(Service::Mishap::timeout, step);
    }
  });
  RecordProperty("drained", std::to_string(drained) + " of " + std::to_string(shutdowns));
  EXPECT_GT(drained, shutdowns / 3) << "the law holds only because runs fail";
}

}  // namespace
}  // namespace penstock::random_graph
