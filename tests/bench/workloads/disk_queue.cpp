// Texts of 100 bytes go to a new queue on disk, with its default settings. The writer waits until each group
// of offers is on the disk, as the peer does for each transaction. TMPDIR chooses the disk.
#include <penstock/durable/disk_queue.hpp>
#include <penstock/flow/map.hpp>
#include <penstock/flow/take.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/for_each.hpp>
#include <penstock/source/iota.hpp>

#include <memory>
#include <string>

#include "support/scratch.hpp"
#include "workload.hpp"

namespace bench {
namespace {

using namespace penstock;
using Queue = DiskQueue<std::string>;

constexpr i64 text_bytes = 100;

void offer_in_groups(const Queue& queue, i64 count, i64 group) {
  const std::string text(text_bytes, 'x');
  for (i64 offered = 1; offered <= count; ++offered) {
    const Future<Offer> answer = queue.offer(text);
    if (offered % group == 0 || offered == count) answer.get();
  }
}

Future<i64> read_back(Runtime& rt, const Queue& queue, i64 count) {
  // Not a fold, which would acknowledge nothing until its end.
  const auto sum = std::make_shared<i64>(0);
  const auto add_size = [sum](const std::string& text) { *sum += std::ssize(text); };
  return (queue.source() | flow::take(count) | sink::for_each(add_size)).run(rt).then([sum] { return *sum; });
}

Workload on_disk(std::string name, i64 size, Peer sqlite, i64 (*pass)(Runtime&, const Queue&, i64)) {
  const auto measure = [pass](i64 count) {
    Runtime rt;
    peer::time(count, "ns/element", [&] {
      const Scratch scratch;
      return pass(rt, Queue{rt, scratch / "queue"}, count);
    });
  };
  return {.name = std::move(name),
          .size = size,
          .penstock = measure,
          .checksum = [](i64 count) { return count * text_bytes; },
          .peers = {std::move(sqlite)}};
}

i64 append(Runtime& /*rt*/, const Queue& queue, i64 count) {
  offer_in_groups(queue, count, 1000);
  return static_cast<i64>(queue.counts().elements) * text_bytes;
}

template <i64 Group>
i64 pass_through(Runtime& rt, const Queue& queue, i64 count) {
  const Future<i64> read = read_back(rt, queue, count);
  offer_in_groups(queue, count, Group);
  return read.get();
}

i64 stream_through(Runtime& rt, const Queue& queue, i64 count) {
  const Future<i64> read = read_back(rt, queue, count);
  const auto text = flow::map([](i64 /*number*/) { return std::string(text_bytes, 'x'); });
  (source::iota(i64{0}, count) | text | queue.sink()).run(rt).get();
  return read.get();
}

const Registration appended{on_disk("disk_queue_append", 300'000, {"sqlite"}, append)};
const Registration in_groups{on_disk("disk_queue", 300'000, {"sqlite"}, pass_through<1000>)};
const Registration one_by_one{on_disk("disk_queue_single", 300, {"sqlite"}, pass_through<1>)};
const Registration streamed{on_disk("disk_queue_stream", 300'000,
                                    {.name = "sqlite", .tunings = {0, 30'000}, .workload = "disk_queue"},
                                    stream_through)};

}  // namespace
}  // namespace bench
