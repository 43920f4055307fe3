// One element a millisecond, stamped just before a boundary and read just after it.
#include <atomic>
#include <future>
#include <penstock/penstock.hpp>
#include <vector>

#include "workload.hpp"

namespace bench {
namespace {

using namespace penstock;

struct Feed {
  std::atomic<i64> offered{0};
  std::atomic<bool> closed{false};
  std::promise<Waker> started;
};

/// Emits the time once for each offer that another thread makes.
struct Stamps : Stage<void, i64> {
  Feed* feed;
  i64 emitted = 0;

  void start(Context& context) const { feed->started.set_value(context.waker()); }

  Ack ready(auto& next) {
    const bool closed = feed->closed;
    const i64 offered = feed->offered;
    for (; emitted < offered && next.wants(); ++emitted) next.push(peer::now());
    return closed && emitted == offered ? Ack::stop : Ack::pause;
  }
};

void time_crossings(i64 count) {
  Feed feed;
  auto started = feed.started.get_future();
  Runtime rt;
  auto delays = (source::stage(Stamps{{}, &feed}) | flow::boundary() |
                 flow::map([](i64 stamp) { return peer::now() - stamp; }) | sink::to_vector())
                    .run(rt);
  const Waker waker = started.get();
  auto offer = [&] {
    ++feed.offered;
    waker.wake();
  };
  auto finish = [&] {
    feed.closed = true;
    waker.wake();
    return delays.get();
  };
  peer::time_latency(offer, finish, count);
}

const Registration latency{{.name = "latency",
                            .size = 3'000,
                            .penstock = time_crossings,
                            .checksum = std::identity{},
                            .peers = {{"pekko"}, {"rxjava"}, {"caf"}, {"baseline"}},
                            .size_matters = false}};

}  // namespace
}  // namespace bench
