#include <contract/contract.hpp>

#include <support/allocations.hpp>

#include <gtest/gtest-spi.h>

#include <algorithm>
#include <deque>

namespace penstock::contract {
namespace {

constexpr std::size_t plenty = 200;

bool making_a_long_stream = false;

/// What the end of a chain has been told.
struct Record {
  std::size_t demand = 0;
  bool cancelled = false;
  Waker waker;

  bool may_push = false;
  std::size_t pushes = 0;
  int endings = 0;
  std::exception_ptr error;
};

/// A last link with no adapter around it, so that it sees every breach of the protocol.
struct StrictEnd {
  Record* record;
  detail::OpenSink open;
  detail::Chain* chain = nullptr;

  void start(detail::Chain& own) noexcept {
    chain = &own;
    record->waker = own.waker(Waker::Kind::outside);
  }
  Ack ready() noexcept {
    if (record->cancelled && !chain->ended) {
      chain->cause = nullptr;
      chain->ended = true;
    }
    record->may_push = !chain->ended && record->demand > 0;
    if (chain->ended) return Ack::stop;
    return record->may_push ? Ack::more : Ack::pause;
  }
  Ack push(Done /*element*/) noexcept {
    EXPECT_TRUE(record->may_push) << "pushed without demand";
    if (record->may_push) --record->demand;
    ++record->pushes;
    return ready();
  }
  void close(const std::exception_ptr& error) noexcept {
    EXPECT_FALSE(chain->ended) << "ended twice, or after a stop";
    ++record->endings;
    record->error = error;
    record->may_push = false;
    chain->ended = true;
  }
};

struct StrictPart {
  static constexpr bool inlet = true;
  static constexpr bool outlet = false;
  template <class In>
  struct On : detail::Gives<void, NotUsed> {};

  template <class In>
  StrictEnd build(Materializer& materializer, detail::ChainEnd /*end*/, std::optional<NotUsed>& value) const {
    materializer.last_boundary.reset();
    value.emplace();
    return {record, detail::OpenSink{materializer.run()}};
  }

  Record* record;
};

enum class Ending { complete, fail, cancel, abort };

struct Script {
  int elements;
  std::size_t demand;  // for each element
  Ending ending;
};

/// Plays every ending at every position, with no demand, little and plenty, and checks that
/// nothing is left behind.
void for_each_script(const std::function<void(testkit::VirtualRuntime&, const Script&, const Token&)>& play) {
  const CapturedLog quiet;
  for (const Ending ending : {Ending::complete, Ending::fail, Ending::cancel, Ending::abort}) {
    for (const std::size_t demand : {std::size_t{0}, std::size_t{1}, std::size_t{5}}) {
      for (int elements = 0; elements <= 5 && !testing::Test::HasFailure(); ++elements) {
        SCOPED_TRACE(testing::Message{} << elements << " elements, demand " << demand << ", ending "
                                        << static_cast<int>(ending));
        const auto token = std::make_shared<int>();
        const int alive_before = CopyItem::alive;
        {
          testkit::VirtualRuntime rt;
          play(rt, {elements, demand, ending}, token);
        }
        EXPECT_EQ(CopyItem::alive, alive_before) << "elements leaked";
        EXPECT_EQ(token.use_count(), 1) << "captures leaked";
      }
    }
  }
}

void end_input(SourceProbe<int>& in, Ending ending) {
  if (ending == Ending::complete) in.complete();
  if (ending == Ending::fail) in.fail(Boom{});
}

void check_stream(const Under& under, const Traits& traits, bool has_input) {
  for_each_script([&](testkit::VirtualRuntime& rt, const Script& script, const Token& token) {
    SourceProbe<int> in;
    Record out;
    const auto request = [&](std::size_t count, Duration time) {
      out.demand += count;
      out.waker.wake();
      rt.clock().advance(time);
    };
    (under(in.source(), token) | Blueprint{StrictPart{&out}}).run(rt);
    for (int i = 0; i < script.elements; ++i) {
      in.send(i);
      request(script.demand, 1ms);
    }
    end_input(in, script.ending);
    out.cancelled = script.ending == Ending::cancel;
    if (script.ending != Ending::abort) request(plenty, 1s);

    const bool ends = !traits.endless && (script.ending == Ending::complete || script.ending == Ending::fail);
    if (ends) {
      EXPECT_EQ(out.endings, 1) << "it did not end";
    }
    if (has_input && script.ending == Ending::fail && !traits.recovers && !traits.may_fail &&
        !in.cancelled()) {
      EXPECT_TRUE(holds<Boom>(out.error)) << "the failure was not passed on: " << describe(out.error);
    }
    if (script.ending != Ending::fail && !traits.may_fail) {
      EXPECT_FALSE(out.error) << describe(out.error);
    }
    if (script.ending == Ending::cancel && !traits.keeps_upstream) {
      EXPECT_FALSE(in.running()) << "the cancel was not passed on";
      EXPECT_TRUE(rt.shutdown(0s)) << "the run outlived its sink";
    }
    rt.shutdown(0s);
    rt.settle();
  });
}

/// Plays a long stream, to a consumer that is now ahead and now behind. Buffers may grow at first, so
/// it is enough that one stretch of 512 elements passes without an allocation. Threads fill their stores
/// of recycled blocks at a pace that depends on scheduling, so it plays on until those must be full.
void check_allocations(const std::function<Runnable<>(const Source<int>&, const Token&, Record&)>& make,
                       const Traits& traits) {
  if (traits.brief || traits.allocates != nullptr || !counts_allocations || testing::Test::HasFailure())
    return;
  constexpr int stretches = 12;
  constexpr long stored_blocks = 1024;
  constexpr int rounds = 128;
  constexpr int burst = 4;

  const CapturedLog quiet;
  SourceProbe<int> in;
  Record out;
  testkit::VirtualRuntime rt;
  {
    const detail::Scoped long_stream{making_a_long_stream, true};
    make(in.source(), std::make_shared<int>(), out).run(rt);
  }
  const auto request = [&] {
    out.demand = burst;
    out.waker.wake();
    rt.clock().advance(1ms);
  };
  const auto progress = [&] { return std::max(in.taken(), out.pushes); };

  long allocated = 0;
  std::size_t elements = 0;
  const long when_stores_are_full = allocations + stored_blocks;
  for (int stretch = 0, sent = 0; stretch < stretches || allocations < when_stores_are_full; ++stretch) {
    const long allocated_before = allocations;
    const std::size_t elements_before = progress();
    for (int round = 0; round < rounds; ++round) {
      if (round % 2 == 0) request();
      for (int i = 0; i < burst; ++i) in.send(sent++);
      if (round % 2 == 1) request();
    }
    allocated = allocations - allocated_before;
    elements = progress() - elements_before;
    ASSERT_GE(elements, rounds / burst) << "it stops early: count with few(), or say that it is `brief`";
    if (allocated == 0) return;
  }
  ADD_FAILURE() << "it keeps allocating: " << allocated << " times for " << elements << " elements";
}

void check_with_output(const Under& under, const Traits& traits, bool has_input) {
  check_stream(under, traits, has_input);
  check_allocations(
      [&](const Source<int>& input, const Token& token, Record& out) -> Runnable<> {
        return under(input, token) | Blueprint{StrictPart{&out}};
      },
      traits);
}

}  // namespace

int few(int count) { return making_a_long_stream ? 1'000'000 : count; }

void check_flow(const Under& under, const Traits& traits) { check_with_output(under, traits, true); }

void check_source(const Under& under, const Traits& traits) { check_with_output(under, traits, false); }

void check_sink(const SinkUnder& under, const Traits& traits) {
  for_each_script([&](testkit::VirtualRuntime& rt, const Script& script, const Token& token) {
    SourceProbe<int> in;
    under(in.source(), token).run(rt);
    for (int i = 0; i < script.elements; ++i) in.send(i);
    end_input(in, script.ending);
    rt.clock().advance(1s);
    if (!traits.endless && (script.ending == Ending::complete || script.ending == Ending::fail)) {
      EXPECT_TRUE(rt.shutdown(0s)) << "it did not end";
    }
  });
  check_allocations(
      [&](const Source<int>& input, const Token& token, Record& /*out*/) { return under(input, token); },
      traits);
}

namespace {

TEST(ContractItself, NoticesALeakAndAnOperatorThatNeverEnds) {
  const Under silent = [](const Source<int>& /*input*/, const Token& /*token*/) {
    return source::never<Done>();
  };
  EXPECT_NONFATAL_FAILURE(
      {
        bool played = false;
        for_each_script(
            [&](testkit::VirtualRuntime& /*rt*/, const Script& /*script*/, const Token& /*token*/) {
              if (!std::exchange(played, true)) ++CopyItem::alive;
            });
      },
      "elements leaked");
  --CopyItem::alive;

  testing::TestPartResultArray failures;
  {
    const testing::ScopedFakeTestPartResultReporter intercept{&failures};
    check_source(silent, {});
  }
  EXPECT_GT(failures.size(), 0);
}

TEST(ContractItself, NoticesARareAllocationAndAStreamTooShortToTell) {
  if (!counts_allocations) GTEST_SKIP() << "under a sanitizer no operator's allocations are counted";
  static const Under in_blocks = [](const Source<int>& input, const Token& /*token*/) {
    return observed(input | flow::map([recent = std::deque<int>{}](int x) mutable {
                      recent.push_back(x);
                      recent.pop_front();
                      return x;
                    }));
  };
  static const Under cut_off = [](const Source<int>& input, const Token& /*token*/) {
    return observed(input | flow::take(2));
  };
  EXPECT_NONFATAL_FAILURE(check_flow(in_blocks, {}), "keeps allocating");
  EXPECT_FATAL_FAILURE(check_flow(cut_off, {}), "stops early");
}

}  // namespace
}  // namespace penstock::contract
