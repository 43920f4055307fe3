#include <penstock/io/file.hpp>
#include <penstock/io/serial.hpp>
#include <penstock/io/signals.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/first.hpp>
#include <penstock/sink/for_each.hpp>
#include <penstock/sink/queue.hpp>

#include <gmock/gmock.h>

#include <atomic>
#include <functional>
#include <optional>
#include <sstream>
#include <thread>

#include "../support/scratch.hpp"
#include "devices.hpp"

namespace penstock::serial_life_test {
namespace {

using namespace std::chrono_literals;
using namespace devices;
using namespace guard_helpers;
using serial::Port;
using std::chrono::steady_clock;
using testing::ElementsAre;
using testkit::SimulatedDevice;
using Request = std::function<std::string(Port&)>;
using Lines = std::vector<std::string>;

Request request(const std::string& line, const serial::RequestOptions& options = {}) {
  return [=](Port& port) { return port.request(line + "\n", options); };
}

serial::Match begins(const char* start) {
  return [start](std::string_view line) { return line.starts_with(start); };
}

std::string next_of(const SinkQueue<std::string>& lines) { return lines.pull().get().value_or("the end"); }

std::string next_of(const SinkQueue<ConnectionState>& states) {
  std::ostringstream text;
  if (const auto state = states.pull().get()) text << *state;
  return text.str();
}

Lines next_of(const auto& queue, int count) {
  Lines all;
  while (std::ssize(all) < count) all.push_back(next_of(queue));
  return all;
}

class SerialLife : public testing::Test {
 protected:
  ~SerialLife() override { rt.shutdown(10s); }

  SinkQueue<std::string> read(const Source<std::string>& source) { return (source | sink::queue()).run(rt); }

  /// The states that follow `connected`.
  SinkQueue<ConnectionState> changes_of(const Guard<Port>& port) {
    port.submit(Request{[](Port&) { return ""; }}).get();
    auto states = (port.state() | sink::queue()).run(rt);
    EXPECT_EQ(next_of(states), "connected");
    return states;
  }

  Scratch scratch;
  Gate heard;
  Runtime rt{{.threads = 2}};
};

TEST_F(SerialLife, LinesThatComeBeforeDuringAndAfterARequestAreNoReply) {
  SimulatedDevice device{
      [](const std::string& line) { return "!during\n" + acknowledge(line) + "ok after\n"; }};
  const auto port = serial::open(rt, device.path(), patient);
  const auto lines = read(serial::lines(port));
  device.send("ok before\r\n");
  EXPECT_EQ(next_of(lines), "ok before");
  EXPECT_EQ(port.submit(request("a", {.match = begins("ok")})).get(), "ok a");
  EXPECT_THAT(next_of(lines, 2), ElementsAre("!during", "ok after"));
  port.close();
  EXPECT_EQ(next_of(lines), "the end");
}

TEST_F(SerialLife, WhatASuccessfulTaskLeftUnreadIsNotTheNextOnesReply) {
  for (const std::string extra : {"ok extra\n", "> "}) {
    SimulatedDevice device{[&](const std::string& line) { return acknowledge(line) + extra; }};
    const auto port = serial::open(rt, device.path(), patient);
    const auto first = port.submit(Request{[](Port& line) { return ask(line, "a"); }});
    EXPECT_EQ(port.submit(Request{[](Port& line) { return ask(line, "b"); }}).get(), "ok b");
    EXPECT_EQ(first.get(), "ok a");
  }
}

TEST_F(SerialLife, ATaskThatBeginsWithAReadGetsWhatCameWhileNobodyListened) {
  SimulatedDevice device;
  const auto port = serial::open(rt, device.path(), patient);
  device.send("one\ntwo\n");
  const Request read_line = [](Port& line) { return line.read_line(); };
  for (const char* line : {"one", "two"}) EXPECT_EQ(port.submit(read_line).get(), line);
}

TEST_F(SerialLife, UnaskedLinesPassAPlainReadAndDoNotProlongTheDrain) {
  SimulatedDevice device{[](const std::string& line) { return line == "lost" ? "" : acknowledge(line); }};
  const auto port = serial::open(rt, device.path(),
                                 {.timeout = 50ms, .settle = 0s, .drain = never, .unasked = begins("!")});
  const std::jthread babble{[&] {
    while (device.send("!tick\n")) std::this_thread::sleep_for(1ms);
  }};
  EXPECT_THROW(port.submit(request("lost")).get(), serial::Timeout);
  EXPECT_EQ(port.submit(Request{[](Port& line) { return ask(line, "next"); }}).get(), "ok next");
  port.close();
}

TEST_F(SerialLife, AReplyCanBeAFrameEndedBySilence) {
  SimulatedDevice device{[](const std::string& bytes) { return "\x01\n" + bytes; }, {.lines = false}};
  EXPECT_EQ(serial::open(rt, device.path(), patient).submit(request("", {.silence = 20ms})).get(),
            "\x01\n\n");
}

TEST_F(SerialLife, ASlowReaderOfLinesFailsAndHoldsNoTaskUp) {
  SimulatedDevice device{[](const std::string& line) { return "1\n2\n3\n4\n5\n6\n" + acknowledge(line); }};
  const auto port = serial::open(rt, device.path(), patient);
  Gate release;
  Lines seen;
  const Sink<std::string, Future<void>> stuck = sink::for_each([&](std::string line) {
    heard.open();
    release.wait();
    seen.push_back(std::move(line));
  });
  const auto strict = (serial::lines(port, {.buffer = 2}) | stuck).run(rt);
  device.send("0\n");
  heard.wait();
  EXPECT_EQ(port.submit(request("a", {.match = begins("ok")})).get(), "ok a");
  release.open();
  EXPECT_THROW(strict.get(), BufferOverflow);
  EXPECT_THAT(seen, ElementsAre("0", "1", "2"));
  EXPECT_THROW(serial::lines(port, {.overflow = Overflow::backpressure}), std::invalid_argument);
}

TEST_F(SerialLife, ALineOverTheLimitIsPassedOnInPieces) {
  SimulatedDevice device;
  const auto port = serial::open(rt, device.path(), {.settle = 0s, .max_line = 4});
  const auto lines = read(serial::lines(port));
  device.send("1234\n12345");
  EXPECT_THAT(next_of(lines, 2), ElementsAre("1234", "12345"));
  device.send("6\n");
  EXPECT_EQ(next_of(lines), "6");
}

TEST_F(SerialLife, TheUsersResyncReplacesTheDrainAndIsTriedUntilItWorks) {
  SimulatedDevice device{
      [](const std::string& line) { return line == "slow" ? "" : "ok slow\n" + acknowledge(line); }};
  int tries = 0;
  const auto resync = [&](Port& line) {
    if (++tries == 1) throw std::runtime_error{"not yet"};
    line.request("sync\n", {.match = begins("ok sync")});
  };
  const auto port = serial::open(rt, device.path(), {.timeout = never, .settle = 0s, .resync = resync});
  EXPECT_THROW(port.submit(request("slow", {.timeout = 1ms})).get(), serial::Timeout);
  EXPECT_EQ(error_of<std::runtime_error>([&] { port.submit(request("a")).get(); }), "not yet");
  for (int i = 0; i < 2; ++i) EXPECT_EQ(port.submit(request("b", {.match = begins("ok b")})).get(), "ok b");
  EXPECT_EQ(tries, 2);
}

TEST_F(SerialLife, EveryFrameKeepsTheGapAfterFailedTasksToo) {
  std::atomic<int> too_soon = 0;
  SimulatedDevice device{[&, last = TimePoint{}](const std::string& line) mutable {
    if (steady_clock::now() - last < 4ms) return ++too_soon, std::string{};
    last = steady_clock::now();
    return acknowledge(line);
  }};
  const auto port =
      serial::open(rt, device.path(), {.timeout = never, .gap = 4ms, .settle = 0s, .drain = 0s});
  std::vector<Future<std::string>> replies;
  for (int i = 0; i < 30; ++i) {
    replies.push_back(port.submit(Request{[i](Port& line) {
      const auto reply = line.request("frame\n");
      return i % 10 == 0 ? throw std::domain_error{reply} : reply;
    }}));
  }
  for (std::size_t i = 0; i < replies.size(); ++i) {
    EXPECT_EQ(i % 10 == 0 ? error_of<std::domain_error>([&] { replies[i].get(); }) : replies[i].get(),
              "ok frame");
    ASSERT_EQ(too_soon, 0);
  }
}

TEST_F(SerialLife, TheGapCountsFromWhenAFrameHasLeftTheWire) {
  SimulatedDevice device{say_nothing};
  Port port{device.path(), {.baud = 9600, .gap = 4ms}};
  const auto start = steady_clock::now();
  port.write(std::string(48, 'x'));  // 50 ms
  port.write("y");
  EXPECT_GE(steady_clock::now() - start, 54ms);
}

TEST_F(SerialLife, ADeadDeviceOnASharedBusBacksOffAndTheLiveOneIsStillServed) {
  std::atomic<int> dead_polls = 0;
  SimulatedDevice bus{
      [&](const std::string& line) { return line == "live" ? acknowledge(line) : (++dead_polls, ""); }};
  const auto port = serial::open(rt, bus.path(), {.timeout = never, .settle = 0s, .drain = 0s});
  std::atomic<std::size_t> merged = 0;
  const auto live = read(port.poll(
      request("live"), {.every = 10ms, .on_miss = [&](const PollMiss& miss) { merged += miss.merged; }}));
  EXPECT_EQ(next_of(live), "ok live");
  std::vector<PollMiss> dead_misses;
  const auto note = [&](const PollMiss& miss) { dead_misses.push_back(miss), heard.open(); };
  const auto dead = read(port.poll(request("dead", {.timeout = 100ms}),
                                   {.every = 10ms, .backoff = never, .max_backoff = never, .on_miss = note}));
  heard.wait();
  while (merged < 5) ASSERT_EQ(next_of(live), "ok live");
  EXPECT_EQ(port.submit(request("live")).get(), "ok live");  // so the bus has read all that came before
  EXPECT_LE(port.cancel_queued(), 1U);
  EXPECT_TRUE(rt.shutdown(never));

  EXPECT_EQ(dead_polls, 1);
  ASSERT_EQ(dead_misses.size(), 1U);
  EXPECT_TRUE(holds<serial::Timeout>(dead_misses[0].failure));
  EXPECT_GE(dead_misses[0].merged, 10U);
}

TEST_F(SerialLife, NoiseAfterOpeningIsNoReplyAndTheCommandIsHeldUntilItHasEnded) {
  SimulatedDevice device{acknowledge};
  const auto port = serial::open(rt, device.path(), {.timeout = never, .settle = never});
  const auto reply = port.submit(request("first"));
  const auto start = steady_clock::now();
  device.send("ok \xfe\n\x80ok \xfe\n\x80");
  EXPECT_EQ(reply.get(), "ok first");
  EXPECT_GE(steady_clock::now() - start, 250ms);
}

TEST_F(SerialLife, ReopensThroughALinkAndNeitherResendsATaskNorJoinsAHalfLine) {
  std::optional<SimulatedDevice> first{std::in_place, [&](const std::string& line) {
                                         return line == "move" ? (heard.open(), "ok ha") : acknowledge(line);
                                       }};
  Lines sent;
  std::optional<SimulatedDevice> second{
      std::in_place, [&](const std::string& line) { return acknowledge(sent.emplace_back(line)); }};
  const std::string link = scratch / "uno";
  plug_in(*first, link);
  const auto port = serial::open(rt, link,
                                 {.timeout = never,
                                  .settle = 0s,
                                  .on_open = [](Port& line) { line.request("hello\n"); },
                                  .on_close = [](Port& line) { line.request("bye\n"); },
                                  .reopen = true,
                                  .min_backoff = 1ms,
                                  .max_backoff = 5ms});
  const auto states = changes_of(port);
  const auto lines = read(serial::lines(port));
  const auto cut_off = port.submit(request("move"));
  heard.wait();
  std::filesystem::remove(link);
  first.reset();
  EXPECT_THROW(cut_off.get(), serial::Disconnected);
  EXPECT_TRUE(holds<serial::Disconnected>(states.pull().get()->cause));
  EXPECT_THROW(port.submit(request("meanwhile")).get(), serial::Disconnected);

  plug_in(*second, link);
  EXPECT_THAT(next_of(states, 2), ElementsAre("connecting", "connected"));
  second->send("lf\n");
  EXPECT_EQ(next_of(lines), "lf");
  EXPECT_EQ(port.submit(request("again")).get(), "ok again");
  port.close();
  second.reset();  // joins the thread that wrote `sent`
  EXPECT_THAT(next_of(states, 2), ElementsAre("closed", ""));
  EXPECT_THAT(sent, ElementsAre("hello", "again", "bye"));
}

TEST_F(SerialLife, APortMayBeAbsentAtTheStartAndAPollResumesOnceItIsThere) {
  const std::string link = scratch / "meter";
  const auto port = serial::open(
      rt, link, {.timeout = never, .settle = 0s, .reopen = true, .min_backoff = 1ms, .max_backoff = never});
  EXPECT_EQ(next_of((port.state() | sink::queue()).run(rt)), "disconnected");
  EXPECT_THAT(error_of<serial::Disconnected>([&] { port.submit(request("a")).get(); }),
              names(link, "plugged in"));

  std::atomic<int> misses = 0;
  const auto readings = read(port.poll(request("volts"), {.every = never,
                                                          .backoff = never,
                                                          .max_backoff = never,
                                                          .on_miss = [&](const PollMiss&) { ++misses; }}));
  ASSERT_TRUE(eventually([&] { return misses > 0; }));
  const SimulatedDevice device{acknowledge};
  plug_in(device, link);
  EXPECT_EQ(next_of(readings), "ok volts");
  EXPECT_EQ(misses, 1);
}

TEST_F(SerialLife, WithReopenWhatCanNeverWorkIsStillRefusedAtOnce) {
  EXPECT_THROW(serial::open(rt, scratch / "absent", {.baud = 0, .reopen = true}), serial::OpenError);
  EXPECT_THROW(serial::open(rt, scratch.write("plain", ""), {.reopen = true}), serial::OpenError);
}

TEST_F(SerialLife, AnIdleGuardNoticesAnUnplugEvenWithItsInputFull) {
  for (const bool listened : {true, false}) {
    SimulatedDevice device;
    const auto port = serial::open(rt, device.path(), {.settle = 0s, .max_line = 4});
    const auto states = changes_of(port);
    const auto lines = listened ? std::optional{read(serial::lines(port))} : std::nullopt;
    if (!listened) device.send("more than there is room for\n");
    device.unplug();
    EXPECT_EQ(next_of(states), "disconnected");
    if (lines) {
      EXPECT_THROW(next_of(*lines), serial::Disconnected);
    }
  }
}

TEST_F(SerialLife, NoTaskRunsOnADeviceThatOnOpenRefused) {
  SimulatedDevice device{acknowledge};
  const auto refuse = [](Port&) { throw std::runtime_error{"wrong model"}; };
  const auto port = serial::open(rt, device.path(), {.settle = 0s, .on_open = refuse});
  EXPECT_THAT(error_of<serial::Disconnected>([&] { port.submit(request("a")).get(); }),
              names(device.path(), "wrong model"));
  EXPECT_FALSE(device.is_open());
}

TEST_F(SerialLife, OnCloseCanUseThePortAfterAShutdownHasInterruptedATask) {
  SimulatedDevice device{
      [&](const std::string& line) { return line == "off" ? acknowledge(line) : (heard.open(), ""); }};
  std::string farewell;
  const auto port = serial::open(
      rt, device.path(),
      {.timeout = never, .settle = 0s, .on_close = [&](Port& line) { farewell = line.request("off\n"); }});
  const auto stuck = port.submit(request("anyone?"));
  heard.wait();
  EXPECT_FALSE(rt.shutdown(1ms));
  port.close();
  EXPECT_THROW(stuck.get(), Aborted);
  EXPECT_EQ(farewell, "ok off");
}

TEST_F(SerialLife, CtrlCRunsTheLastTaskAndFlushesTheLog) {
  Lines sent;
  std::optional<SimulatedDevice> device{std::in_place, [&](const std::string& line) {
                                          return heard.open(), acknowledge(sent.emplace_back(line));
                                        }};
  const auto port = serial::open(rt, device->path(), patient);
  const auto signal = (source::signals({SIGINT}) | sink::first()).run(rt);
  const auto logged =
      (port.poll(request("t"), {.every = 1ms}) | file::write(scratch / "log", {.sync = false})).run(rt);
  heard.wait();
  std::raise(SIGINT);
  signal.get();
  EXPECT_EQ(port.close(request("motors off")).get(), "ok motors off");
  EXPECT_TRUE(rt.shutdown(never));
  device.reset();  // joins the thread that wrote `sent`
  EXPECT_EQ(sent.back(), "motors off");
  EXPECT_EQ(logged.get(), (sent.size() - 1) * std::string_view{"ok t"}.size());
  EXPECT_EQ(scratch.read("log").size(), logged.get());
}

}  // namespace
}  // namespace penstock::serial_life_test
