// How near the advice of inspect::compare comes to the best cuts, and what profiling and a service cost.
#include <penstock/penstock.hpp>

#include <penstock/inspect/compare.hpp>
#include <penstock/inspect/profile.hpp>
#include <penstock/io/tcp.hpp>
#include <penstock/service/service.hpp>

#include <cmath>
#include <ctime>
#include <future>
#include <numeric>
#include <random>

#include "workload.hpp"
#include "workloads/steps.hpp"

namespace bench {
namespace {

using namespace penstock;
using namespace std::chrono_literals;
using Stream = Runnable<Future<i64>>;
using Runner = std::function<i64()>;

int rounds_for(double nanoseconds) {
  return static_cast<int>(opaque(std::lround(nanoseconds * peer::rounds_per_microsecond / 1000)));
}

auto working(double nanoseconds) {
  return flow::map([rounds = rounds_for(nanoseconds)](i64 x) { return peer::work(x, rounds); });
}

Runner running(Runtime& rt, const Stream& stream) {
  return [&rt, stream] { return stream.run(rt).get(); };
}

struct Pipeline {
  std::vector<double> costs;  // in nanoseconds
  i64 elements = 0;

  /// 3 to 8 stages of 5 ns to 50 us, with elements for about `length` when fused.
  Pipeline(unsigned seed, Duration length) : costs(3 + seed % 6) {
    std::mt19937 random{seed};
    // Half of them keep their stages within a factor of ten, where the choice of cuts is hardest.
    const auto uniform = [&] {
      return static_cast<double>(random()) / static_cast<double>(std::mt19937::max());
    };
    const double decades = seed % 4 < 2 ? 4 : 1;
    const double lowest = uniform() * (4 - decades);
    for (double& cost : costs) cost = 5 * std::pow(10, lowest + uniform() * decades);
    elements =
        1 + static_cast<i64>(static_cast<double>(length.count()) / std::reduce(costs.begin(), costs.end()));
  }

  /// Bit `i` of `cuts` puts a boundary after stage `i`.
  [[nodiscard]] auto cut_at(unsigned cuts) const {
    Source<i64> stages = numbers(elements);
    for (std::size_t i = 0; i < costs.size(); ++i) {
      stages = stages | working(costs[i]);
      if ((cuts >> i & 1U) != 0) stages = stages | flow::boundary();
    }
    return stages | sum();
  }
};

/// The median time of each runner, over rounds in which they take turns. All must give one result.
std::vector<double> race(const std::vector<Runner>& runners, std::size_t rounds) {
  std::vector<std::vector<i64>> times(runners.size());
  const i64 expected = runners.front()();
  for (std::size_t turn = 0; turn < rounds * runners.size(); ++turn) {
    const i64 began = peer::now();
    if (runners[turn % runners.size()]() != expected) throw Error{"two layouts give different results"};
    times[turn % runners.size()].push_back(peer::now() - began);
  }
  std::vector<double> medians;
  for (auto& each : times) {
    std::ranges::sort(each);
    medians.push_back(static_cast<double>(each[(each.size() - 1) / 2]));
  }
  return medians;
}

/// The time of the advised layout, as a multiple of the best among all ways to cut. Nothing if
/// `compare` cannot tell.
std::optional<double> advised_over_best(Runtime& rt, const Pipeline& pipeline,
                                        const inspect::CompareOptions& options) {
  const auto report = inspect::compare(rt, pipeline.cut_at(0), options);
  if (report.doubt != inspect::Doubt::none) return {};

  std::vector<Runner> all;
  for (unsigned cuts = 0; cuts < 1U << (pipeline.costs.size() - 1); ++cuts)
    all.push_back(running(rt, pipeline.cut_at(cuts)));
  const std::vector<double> heats = race(all, 2);
  std::vector<std::size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return heats[i]; });

  // The best of many noisy times is too good, so the leaders run again beside the advice.
  const Runner advised = running(rt, report.advised());
  const std::vector<double> finals = race({advised, all[order[0]], all[order[1]], all[order[2]]}, 9);
  return finals[0] / *std::min_element(finals.begin() + 1, finals.end());
}

// A small size only shows that it works: it has fewer pipelines, and shorter runs of each.
void try_every_cut(i64 count) {
  Runtime rt;
  std::vector<std::optional<double>> ratios;
  for (unsigned seed = 0; seed < count; ++seed) {
    ratios.push_back(advised_over_best(rt, Pipeline{seed, count * 1ms}, {.sample = count * 3ms}));
  }
  const auto worst = std::ranges::max_element(ratios);
  const auto near = std::ranges::count_if(ratios, [](auto ratio) { return ratio && *ratio <= 1.1; });
  const auto untold = std::ranges::count_if(ratios, [](auto ratio) { return !ratio; });
  peer::report(worst->value_or(0), "advised/best", std::ssize(ratios),
               "the worst, seed " + std::to_string(worst - ratios.begin()) + "; " + std::to_string(near) +
                   " within 10%, " + std::to_string(untold) + " could not tell");
}

const Registration advice{{.name = "advice",
                           .size = 20,
                           .penstock = try_every_cut,
                           .checksum = std::identity{},
                           .size_matters = false}};

// The three take turns, as the differences are smaller than those between two processes.
void profile_four_stages(i64 count) {
  Runtime rt;
  const auto stage = working(100);
  const auto stream = numbers(count) | stage | stage | stage | stage | sum();
  const int rounds = rounds_for(100);
  const auto by_hand = source::single(count) | flow::map([rounds](i64 end) {
                         i64 total = 0;
                         for (i64 i = 0; i < end; ++i) {
                           const i64 half = peer::work(peer::work(i, rounds), rounds);
                           total = peer::add(total, peer::work(peer::work(half, rounds), rounds));
                         }
                         return total;
                       }) |
                       sink::first();
  const std::vector<double> times = race(
      {running(rt, by_hand), running(rt, stream), [&] { return inspect::profile(rt, stream).value.get(); }},
      31);
  peer::report(times[2] / times[1], "on/off", count, "off/by hand " + std::to_string(times[1] / times[0]));
}

const Registration profiling{{.name = "profiling",
                              .size = 200'000,
                              .penstock = profile_four_stages,
                              .checksum = std::identity{},
                              .size_matters = false}};

/// A service that serves, and in which streams can be timed.
class Watcher {
 public:
  Watcher() {
    service_.add("idle", source::never<i64>() | working(100).async() | sink::ignore());
    status_ = std::async(std::launch::async, [this] { return service_.run(); });
  }
  ~Watcher() { service_.stop(); }

  /// The time of `stream` when it is watched, as a multiple of its time when it is not.
  double on_over_off(const auto& stream) {
    const Runner watched = [&] {
      const Promise<Future<i64>> started;
      service_.add(std::to_string(++runs_), [&, started](const Watch& watch) {
        Future<i64> total = watch(stream).run(rt_);
        started.set(total);
        return total;
      });
      return started.future().get().get();
    };
    const std::vector<double> times = race({running(rt_, stream), watched}, 21);
    return times[1] / times[0];
  }

  /// The processor's milliseconds for one scrape and one refresh of the page, the client's included.
  double cost_of_a_look() {
    constexpr int looks = 20;
    const std::clock_t began = std::clock();
    for (int look = 0; look < looks; ++look) {
      for (const std::string path : {"/metrics", "/state"}) {
        const auto request = source::single(Bytes{"GET " + path + " HTTP/1.0\r\n\r\n"});
        request.via(tcp::connect("127.0.0.1", port_)).to(sink::ignore(), keep::right).run(rt_).get();
      }
    }
    return 1000.0 * static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC / looks;
  }

 private:
  Runtime rt_;
  Service service_{rt_};
  std::uint16_t port_ = service_.serve({.port = 0});
  int runs_ = 0;
  std::future<int> status_;
};

void watch_a_service(i64 count) {
  Watcher watcher;
  const auto four_stages = [](i64 elements, double nanoseconds) {
    const auto stage = working(nanoseconds);
    return numbers(elements) | stage | stage | stage | stage | sum();
  };
  const double look = watcher.cost_of_a_look();
  const double usual = watcher.on_over_off(four_stages(count, 100));
  const double light = watcher.on_over_off(four_stages(10 * count, 10));
  const double arithmetic = watcher.on_over_off(numbers(200 * count) | mixed() | kept() | sum());
  peer::report(usual, "on/off", count,
               "stages of 10 ns " + std::to_string(light) + "; bare arithmetic " +
                   std::to_string(arithmetic) + "; ms for a look " + std::to_string(look));
}

const Registration watching{{.name = "service",
                             .size = 100'000,
                             .penstock = watch_a_service,
                             .checksum = std::identity{},
                             .size_matters = false}};

}  // namespace
}  // namespace bench
