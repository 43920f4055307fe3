#include <penstock/io/serial.hpp>
#include <penstock/penstock.hpp>

#include <gmock/gmock.h>
#include <pthread.h>

#include <ctime>
#include <functional>
#include <thread>

#include "devices.hpp"

namespace penstock::serial_guard_test {
namespace {

using namespace std::chrono_literals;
using namespace devices;
using namespace guard_helpers;
using serial::Port;
using testkit::SimulatedDevice;
using Request = std::function<std::string(Port&)>;

Request request(std::string line) {
  return [line = std::move(line)](Port& port) { return ask(port, line); };
}

class SerialGuard : public testing::Test {
 protected:
  /// Firmware that says it has heard a line, and never answers.
  SimulatedDevice::Firmware silent() {
    return [this](const std::string& line) { return heard.open(), say_nothing(line); };
  }

  Gate heard;
  Gate release;
  Runtime rt{{.threads = 2}};
};

TEST_F(SerialGuard, OpenThrowsAtOnce) {
  EXPECT_THROW(serial::open(rt, testing::TempDir() + "penstock-no-such-port"), serial::OpenError);
}

TEST_F(SerialGuard, TheFirstTaskWaitsForTheDeviceToStart) {
  SimulatedDevice device{acknowledge, {.boot = 20ms, .banner = "READY\r\n"}};
  EXPECT_EQ(serial::open(rt, device.path(), {.settle = never}).submit(request("first")).get(), "ok first");
}

TEST_F(SerialGuard, AnUrgentWriteFollowsThePollInProgress) {
  std::vector<std::string> seen, expected;
  {
    SimulatedDevice device{[&](const std::string& line) {
      if (line == "poll 3") heard.open(), release.wait();
      return acknowledge(seen.emplace_back(line));
    }};
    const auto port = serial::open(rt, device.path(), patient);
    std::vector<Future<std::string>> polls;
    for (int i = 0; i < 100; ++i) {
      const auto poll = request(expected.emplace_back("poll " + std::to_string(i)));
      polls.push_back((port.task(poll, {.priority = priority::low}) | sink::first()).run(rt));
    }
    heard.wait();
    const auto urgent = (port.task(request("stop"), {.priority = priority::high}) | sink::first()).run(rt);
    release.open();
    EXPECT_EQ(urgent.get(), "ok stop");
    for (std::size_t i = 0; i < polls.size(); ++i) EXPECT_EQ(polls[i].get(), "ok " + expected[i]);
  }
  expected.insert(expected.begin() + 4, "stop");
  EXPECT_EQ(seen, expected);
}

TEST_F(SerialGuard, AReplyThatIsLateOrLeftOverNeverReachesTheNextTask) {
  SimulatedDevice device{[](const std::string& line) { return line == "slow" ? "" : acknowledge(line); }};
  const auto port = serial::open(rt, device.path(), {.timeout = 20ms, .settle = 0s});
  const Request timing_out = [](Port& line) { return line.write("slow\n"), line.read_line(1ms); };
  const Request swallowing = [&](Port& line) { return error_of<serial::Timeout>([&] { timing_out(line); }); };
  const Request giving_up = [](Port& line) -> std::string { throw std::runtime_error{ask(line, "dump")}; };

  for (const auto& careless : {timing_out, swallowing, giving_up}) {
    (void)port.submit(careless).error();
    device.send("late\nand half a li");
    EXPECT_EQ(port.submit(request("next")).get(), "ok next");
  }
}

// A drain would outlast the test.
TEST_F(SerialGuard, ATaskThatThrowsAfterAWholeReplyNeedsNoDrain) {
  SimulatedDevice device{acknowledge};
  const auto port = serial::open(rt, device.path(), patient);
  const Request refusals[] = {
      [](Port& line) { return line.request("a\n"); },
      [](Port& line) { return line.request("a\n", {.match = [](std::string_view) { return true; }}); },
      [](Port& line) { return ask(line, "a"), line.end_exchange(), "ok a"; }};
  for (const Request& refused : refusals) {
    const auto failed = port.submit(Request{[&](Port& line) -> std::string { throw Error{refused(line)}; }});
    EXPECT_EQ(describe(failed.error()), "ok a");
    EXPECT_EQ(port.submit(request("next")).get(), "ok next");
  }
}

TEST_F(SerialGuard, AWriteAfterAWholeReplyMakesTheExchangeUnfinishedAgain) {
  SimulatedDevice device{acknowledge};
  int resyncs = 0;
  const auto port =
      serial::open(rt, device.path(), {.timeout = never, .settle = 0s, .resync = [&](Port&) { ++resyncs; }});
  for (const int writes : {0, 1}) {
    const Request failing = [&](Port& line) -> std::string {
      line.request("a\n");
      if (writes > 0) line.write("b\n");
      throw Error{"refused"};
    };
    EXPECT_THROW(port.submit(failing).get(), Error);
    port.submit([](Port&) {}).get();
    EXPECT_EQ(resyncs, writes);
  }
}

TEST_F(SerialGuard, DrainingLastsUntilTheLineHasBeenQuietForATimeout) {
  SimulatedDevice device{acknowledge};
  const auto port = serial::open(rt, device.path(), {.timeout = 50ms, .settle = 0s});
  EXPECT_THROW(port.submit(Request{[](Port& line) { return line.read_line(); }}).get(), serial::Timeout);
  const auto last_sent = std::chrono::steady_clock::now();
  device.send("late\n");
  port.submit([](Port&) {}).get();
  EXPECT_GE(std::chrono::steady_clock::now() - last_sent, 50ms);
}

TEST_F(SerialGuard, TheLastTaskDoesNotWaitOutTheDrainOfADeviceThatKeepsSending) {
  SimulatedDevice device{silent()};
  const auto port = serial::open(rt, device.path(), {.timeout = 200ms, .settle = 0s, .drain = never});
  const std::jthread chatter{[&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) device.send("t=21\n");
  }};
  const Request garbled = [](Port& line) -> std::string { throw Error{line.read_line(never)}; };
  EXPECT_THROW(port.submit(garbled).get(), Error);
  const auto last = port.close([](Port& line) { line.write("motors off\n", never); });
  ASSERT_TRUE(last.wait_for(20s));
  heard.wait();
}

TEST_F(SerialGuard, UnpluggingDuringAReadAnswersEveryTaskAndLeavesTheProcessorIdle) {
  SimulatedDevice device{silent()};
  const auto port = serial::open(rt, device.path(), patient);
  clockid_t guards_clock{};
  port.submit([&](Port&) { ::pthread_getcpuclockid(::pthread_self(), &guards_clock); }).get();
  const auto time_used = [&] {
    timespec time{};
    EXPECT_EQ(::clock_gettime(guards_clock, &time), 0);
    return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
  };
  std::vector<Future<std::string>> tasks;
  for (int i = 0; i < 5; ++i) tasks.push_back(port.submit(request("anyone?")));
  heard.wait();
  device.unplug();
  for (const auto& task : tasks) {
    EXPECT_THAT(error_of<serial::Disconnected>([&] { task.get(); }), names(device.path(), "disconnected"));
  }

  EXPECT_TRUE(eventually([&] {
    const Duration before = time_used();
    std::this_thread::sleep_for(50ms);  // the span that is measured
    return time_used() == before;
  }));
}

TEST_F(SerialGuard, CancelAndShutdownEndAReadFromASilentDeviceAndCloseThePort) {
  SimulatedDevice device{silent()};
  const auto port = serial::open(rt, device.path(), patient);
  const auto read = (port.task(request("anyone?")) | sink::first()).run(rt);
  heard.wait();
  read.cancel();
  rt.shutdown(10ms);
  EXPECT_TRUE(eventually([&] { return !device.is_open(); }));
  EXPECT_THROW(read.get(), Cancelled);
}

TEST_F(SerialGuard, AWriteToADeviceThatNeverReadsTimesOutAndThePortStillCloses) {
  SimulatedDevice device;
  const auto port = serial::open(rt, device.path(), {.timeout = 20ms, .settle = 0s});
  const std::string flood(1 << 20, 'x');
  EXPECT_THAT(error_of<serial::Timeout>([&] { port.submit([&](Port& line) { line.write(flood); }).get(); }),
              names(device.path(), "timed out writing"));
  const auto stuck = port.submit([&](Port& line) { heard.open(), line.write(flood, never); });
  heard.wait();
  port.close();
  EXPECT_FALSE(device.is_open());
  EXPECT_THAT(error_of<Aborted>([&] { stuck.get(); }), names(device.path(), "closed"));
}

TEST_F(SerialGuard, ClosingEndsTheWaitForADeviceToSettle) {
  SimulatedDevice device;
  const auto port = serial::open(rt, device.path(), {.settle = never});
  const auto first = port.submit(request("first"));
  EXPECT_FALSE(first.wait_for(20ms));
  port.close();
  EXPECT_THROW(first.get(), Aborted);
}

TEST_F(SerialGuard, APortCanBeOpenedAgainAsSoonAsItsGuardHasGone) {
  SimulatedDevice device{acknowledge};
  for (int round = 0; round < 20; ++round) {
    const auto port = serial::open(rt, device.path(), patient);
    EXPECT_EQ((port.task(request("again")) | sink::first()).run(rt).get(), "ok again");
  }
}

}  // namespace
}  // namespace penstock::serial_guard_test
