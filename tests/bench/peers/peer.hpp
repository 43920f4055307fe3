// What the benchmark and its C++ peers share: the workload constants, the timing loop and the output line.
// The constants match the Java peers, so a workload has the same checksum everywhere.

#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

namespace peer {

using i64 = std::int64_t;
using u64 = std::uint64_t;

// Not constants, so that the compiler cannot work a result out ahead of time.
inline volatile i64 elements = 1'000'000;
inline volatile i64 inner = 16;

constexpr int rounds_per_microsecond = 700;  // at 1.43 ns a round

inline std::string name;
inline std::string workload;
inline std::size_t size;  // 0 selects the peer's default

inline void parse(const char* peer_name, int argc, char** argv) {
  if (argc < 2) {
    std::fprintf(stderr, "usage: %s WORKLOAD [SIZE]\n", argv[0]);
    std::exit(2);
  }
  name = peer_name;
  workload = argv[1];
  size = argc > 2 ? std::stoul(argv[2]) : 0;
}

inline int unknown_workload() {
  std::fprintf(stderr, "%s has no workload %s\n", name.c_str(), workload.c_str());
  return 2;
}

inline i64 mix(i64 x) {
  u64 y = static_cast<u64>(x) * 0x9E3779B97F4A7C15u;
  return static_cast<i64>(y ^ (y >> 29));
}

inline bool keep(i64 x) { return (x & 3) != 0; }

// Wraps around, as Java does.
inline i64 add(i64 a, i64 b) { return static_cast<i64>(static_cast<u64>(a) + static_cast<u64>(b)); }

// Adds x + 1 if x is kept, with no branch to mispredict.
inline i64 filter_and_add(i64 total, i64 x) { return add(total, add(x, 1) & -i64{keep(x)}); }

inline i64 hash_in_order(i64 hash, i64 x) { return add(static_cast<i64>(static_cast<u64>(hash) * 31), x); }

inline i64 work(i64 x, int rounds) {
  for (int i = 0; i < rounds; ++i) x = mix(x);
  return x;
}

inline i64 now() {
  return std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

inline i64 resident_bytes() {
  i64 total = 0, resident = 0;
  std::ifstream{"/proc/self/statm"} >> total >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

// Runs `action`, and says how much of a core the whole process used meanwhile.
template <class Action>
std::string cpu_share(Action action) {
  auto cpu_start = std::clock();
  i64 start = now();
  action();
  double percent = 1e11 * (std::clock() - cpu_start) / CLOCKS_PER_SEC / (now() - start);
  std::ostringstream text;
  text << std::fixed << std::setprecision(1) << percent << "% of a core";
  return text.str();
}

inline void report(double value, const char* unit, i64 checksum, const std::string& note = "") {
  std::printf("%s %s %.3f %s %lld %s\n", name.c_str(), workload.c_str(), value, unit,
              static_cast<long long>(checksum), note.c_str());
  std::fflush(stdout);
}

// Warms up, then reports the median of at least three passes that fill at least half a second.
template <class Pass>
void time(i64 count, const char* unit, Pass pass) {
  i64 warm_until = now() + 200'000'000;
  i64 checksum = pass();
  auto checked_pass = [&] {
    if (pass() != checksum) {
      std::fputs("the checksum changed between passes\n", stderr);
      std::_Exit(1);
    }
  };
  while (now() < warm_until) checked_pass();
  std::vector<i64> passes;
  for (i64 until = now() + 500'000'000; passes.size() < 3 || now() < until;) {
    i64 start = now();
    checked_pass();
    passes.push_back(now() - start);
  }
  std::sort(passes.begin(), passes.end());
  report(static_cast<double>(passes[passes.size() / 2]) / count, unit, checksum);
}

template <class Pass>
void time_elements(Pass pass) {
  time(elements, "ns/element", pass);
}

// Calls `emit` once a millisecond. `finish` ends the stream and returns the delays it saw.
// The value is the median; the 99th percentile and the CPU use go in the note.
template <class Emit, class Finish>
void time_latency(Emit emit, Finish finish, i64 measured = 3'000) {
  constexpr i64 warm_up = 200;
  auto pace = [&](i64 count) {
    auto due = std::chrono::steady_clock::now();
    for (i64 i = 0; i < count; ++i) {
      std::this_thread::sleep_until(due += std::chrono::milliseconds{1});
      emit();
    }
  };
  pace(warm_up);
  std::string cpu = cpu_share([&] { pace(measured); });
  std::vector<i64> delays = finish();
  delays.erase(delays.begin(), delays.begin() + warm_up);
  std::sort(delays.begin(), delays.end());
  report(delays[delays.size() / 2], "ns_p50", delays.size(),
         "p99 " + std::to_string(delays[delays.size() * 99 / 100]) + " ns, " + cpu);
}

}  // namespace peer
