// Hand-written code with no library: the floor for the stream benchmarks.
//
//   baseline_peer WORKLOAD [SIZE]
//
// Workloads: boundary1, boundary1_batched, lines, latency, parallel1us, parallel20us.
// SIZE is the capacity of the ring (a power of two, 1024 unless given). The rings spin while they
// wait. `parallel*` runs on one thread, to show the cost of the work alone.

#include "peer.hpp"

#include <atomic>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <string_view>

using namespace peer;

namespace {

// A bounded ring between two threads. Each side publishes its position after `batch` elements
// at most, and reads the other side's position only when it has run out.
i64 ring(i64 capacity, i64 batch) {
  struct alignas(128) position {
    std::atomic<i64> value{0};
  } written, read;
  std::vector<i64> storage(capacity);
  const i64 count = elements;
  std::jthread producer{[&written, &read, slots = storage.data(), capacity, batch, count] {
    for (i64 i = 0, limit = 0; i < count;) {
      while (i == limit) limit = std::min(count, read.value.load(std::memory_order_acquire) + capacity);
      for (i64 end = std::min(limit, i + batch); i < end; ++i) slots[i & (capacity - 1)] = mix(i);
      written.value.store(i, std::memory_order_release);
    }
  }};
  const i64* slots = storage.data();
  i64 total = 0;
  for (i64 i = 0, limit = 0; i < count;) {
    while (i == limit) limit = written.value.load(std::memory_order_acquire);
    for (i64 end = std::min(limit, i + batch); i < end; ++i)
      total = filter_and_add(total, slots[i & (capacity - 1)]);
    read.value.store(i, std::memory_order_release);
  }
  return total;
}

// Lines are views into their chunk; only one that spans two chunks is copied.
// The checksum is the total length of the lines, without their delimiters.
void lines() {
  constexpr i64 count = 262'144, line_bytes = 60, chunk_bytes = 65'536;
  std::vector<std::string> chunks(count * line_bytes / chunk_bytes, std::string(chunk_bytes, 'a'));
  for (i64 i = line_bytes - 1; i < count * line_bytes; i += line_bytes)
    chunks[i / chunk_bytes][i % chunk_bytes] = '\n';
  time(count, "ns/line", [&] {
    i64 total = 0;
    std::string rest;
    for (std::string_view chunk : chunks) {
      for (std::size_t end; (end = chunk.find('\n')) != chunk.npos; chunk.remove_prefix(end + 1)) {
        auto line = chunk.substr(0, end);
        total += rest.empty() ? line.size() : rest.append(line).size();
        rest.clear();
      }
      rest.append(chunk);
    }
    return total;
  });
}

// One sleeping thread, woken through a condition variable.
void latency() {
  std::mutex mutex;
  std::condition_variable ready;
  std::vector<i64> stamps, delays;
  bool done = false;
  std::thread consumer{[&] {
    std::unique_lock lock{mutex};
    while (!done || !stamps.empty()) {
      ready.wait(lock, [&] { return done || !stamps.empty(); });
      for (i64 stamp : stamps) delays.push_back(now() - stamp);
      stamps.clear();
    }
  }};
  auto signal = [&](auto change) {
    {
      std::lock_guard lock{mutex};
      change();
    }
    ready.notify_one();
  };
  time_latency([&] { signal([&] { stamps.push_back(now()); }); },
               [&] {
                 signal([&] { done = true; });
                 consumer.join();
                 return delays;
               });
}

void sequential(i64 count, int rounds) {
  time(count, "ns/element", [=] {
    i64 hash = 0;
    for (i64 i = 0; i < count; ++i) hash = hash_in_order(hash, work(i, rounds));
    return hash;
  });
}

}  // namespace

int main(int argc, char** argv) {
  parse("baseline", argc, argv);
  i64 capacity = size > 0 ? size : 1024;
  if (workload == "boundary1")
    time_elements([=] { return ring(capacity, 1); });
  else if (workload == "boundary1_batched")
    time_elements([=] { return ring(capacity, std::max<i64>(1, capacity / 4)); });
  else if (workload == "lines")
    lines();
  else if (workload == "latency")
    latency();
  else if (workload == "parallel1us")
    sequential(100'000, rounds_per_microsecond);
  else if (workload == "parallel20us")
    sequential(10'000, 20 * rounds_per_microsecond);
  else
    return unknown_workload();
}
