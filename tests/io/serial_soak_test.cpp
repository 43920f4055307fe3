// Requests to a device that is late, noisy and often unplugged. For the long run:
//
//     PENSTOCK_SOAK_REQUESTS=1000000 io_tests --gtest_filter='SerialSoak.*'
#include <penstock/io/serial.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/for_each.hpp>
#include <penstock/sink/queue.hpp>

#include <gmock/gmock.h>
#include <malloc.h>

#include <atomic>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <memory>
#include <random>
#include <thread>

#include "../support/scratch.hpp"
#include "devices.hpp"

namespace penstock::serial_soak_test {
namespace {

using namespace std::chrono_literals;
using serial::Port;

constexpr Duration timeout = 20ms;
constexpr long requests_for_each_device = 1000;

/// Decides what becomes of a request. Below 3, no reply comes in time.
long dice_of(long number) { return number * 7919 % 1999; }

/// Answers `N` with `reply N`, most of the time.
class UnrulyFirmware {
 public:
  UnrulyFirmware(unsigned seed, std::atomic<long>& newest, std::atomic<long>& repeats)
      : random_{seed}, newest_{newest}, repeats_{repeats} {}

  std::string operator()(const std::string& line) {
    if (line.starts_with("sync")) return line + "\n";
    const long number = std::stol(line);
    if (newest_.exchange(number) >= number) ++repeats_;

    std::string reply = "reply " + line + "\n";
    const long dice = dice_of(number);
    if (dice == 0) return "";
    if (dice == 1) return noise() + reply;
    if (dice == 2) std::this_thread::sleep_for(timeout + timeout * (random_() % 100) / 50);
    if (dice < 40) std::this_thread::sleep_for(std::chrono::microseconds{random_() % 500});
    if (dice % 50 == 3) return noise() + "\n" + reply;
    if (dice % 50 == 4) return reply + noise() + "\n";
    return reply;
  }

 private:
  std::string noise() {
    std::string bytes(1 + random_() % 40, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random_());
    return bytes;
  }

  std::mt19937 random_;
  std::atomic<long>& newest_;
  std::atomic<long>& repeats_;
};

struct Usage {
  long descriptors = open_descriptors();
  long threads = std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
  long heap = static_cast<long>(::mallinfo2().uordblks);
};

struct Tally {
  long right = 0, wrong = 0, timeouts = 0, disconnects = 0;

  void add(long number, const Future<std::string>& reply) {
    try {
      ++(reply.get() == "reply " + std::to_string(number) ? right : wrong);
    } catch (const serial::Timeout&) {
      ++timeouts;
    } catch (const serial::Disconnected&) {
      ++disconnects;
    }
  }
};

// Any reply matches any request, so only the guard keeps a late one from the wrong task. One that the
// device will answer has no deadline, which a busy machine could miss.
std::string ask(Port& port, long number) {
  return port.request(std::to_string(number) + "\n",
                      {.match = [](std::string_view line) { return line.starts_with("reply "); },
                       .timeout = dice_of(number) < 3 ? timeout : guard_helpers::never});
}

TEST(SerialSoak, NoReplyGoesToTheWrongTaskAndNothingGrows) {
  const char* const asked = std::getenv("PENSTOCK_SOAK_REQUESTS");
  const long requests = std::max(asked != nullptr ? std::stol(asked) : 0, 8 * requests_for_each_device);

  const Scratch scratch;
  const std::string link = scratch / "device";
  std::mt19937 random{1};
  std::atomic<long> newest = -1, repeats = 0, unasked = 0;
  std::unique_ptr<testkit::SimulatedDevice> device;
  const auto replace_device = [&] {
    auto fresh = std::make_unique<testkit::SimulatedDevice>(
        UnrulyFirmware{static_cast<unsigned>(random()), newest, repeats});
    devices::plug_in(*fresh, link);
    device = std::move(fresh);
  };
  replace_device();

  Runtime rt{{.threads = 2}};
  const auto resync = [count = 0L](Port& line) mutable {
    const std::string word = "sync " + std::to_string(++count);
    line.request(word + "\n", {.match = [&](std::string_view echo) { return echo.ends_with(word); }});
  };
  const auto port = serial::open(
      rt, link,
      {.timeout = guard_helpers::never, .settle = 0s, .resync = resync, .reopen = true, .min_backoff = 1ms});
  const auto lines = (serial::lines(port) | sink::for_each([&](const std::string&) { ++unasked; })).run(rt);
  const auto states = (port.state() | sink::queue()).run(rt);
  const auto await_connection = [&] {
    while (states.pull().get()->phase != ConnectionState::connected) continue;
  };
  await_connection();

  Tally tally;
  std::optional<Usage> early;
  for (long sent = 0; sent < requests;) {
    std::deque<std::pair<long, Future<std::string>>> open;
    for (const long end = std::min(requests, sent + requests_for_each_device); sent < end; ++sent) {
      open.emplace_back(sent, port.submit([sent](Port& line) { return ask(line, sent); }));
      for (; open.size() > 16; open.pop_front()) tally.add(open.front().first, open.front().second);
    }
    replace_device();  // with requests still under way
    for (; !open.empty(); open.pop_front()) tally.add(open.front().first, open.front().second);
    await_connection();
    if (sent == 2 * requests_for_each_device) early.emplace();
  }
  const Usage late;
  EXPECT_TRUE(rt.shutdown(guard_helpers::never));
  lines.get();

  std::cout << requests << " requests: " << tally.right << " right, " << tally.wrong << " wrong, "
            << tally.timeouts << " timed out, " << tally.disconnects << " disconnected; " << unasked
            << " unasked lines; heap " << early->heap << " -> " << late.heap << " bytes, threads "
            << early->threads << " -> " << late.threads << ", descriptors " << early->descriptors << " -> "
            << late.descriptors << '\n';
  EXPECT_EQ(tally.wrong, 0);
  EXPECT_EQ(repeats, 0);
  EXPECT_GT(tally.right, requests * 9 / 10);
  EXPECT_GT(tally.timeouts, 0);
  EXPECT_GT(unasked, 0);
  EXPECT_EQ(late.descriptors, early->descriptors);
  EXPECT_LE(late.threads, early->threads + 1);  // one that has been joined may still be listed
  EXPECT_LT(late.heap - early->heap, 128 * 1024);
}

}  // namespace
}  // namespace penstock::serial_soak_test
