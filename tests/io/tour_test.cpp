#include <penstock/io/serial.hpp>
#include <penstock/penstock.hpp>
#include <penstock/testkit/simulated_device.hpp>

#include <gmock/gmock.h>

#include <iostream>
#include <map>
#include <string>

namespace penstock::tour_test {
namespace {

using namespace std::chrono_literals;

// clang-format off
void guarded(Runtime& rt, const std::string& path) {
  Guard<serial::Port> arduino = serial::open(rt, path, {.baud = 115200, .timeout = 30s, .settle = 30s});

  // A task gives no result, returns one, or emits many. read_line drops the LF or CRLF.
  auto led_on = [](serial::Port& port) { port.write("LED1=true\n"); port.read_line(); };
  auto button = [](serial::Port& port) { port.write("button2?\n"); return port.read_line() == "true"; };
  auto samples = [](serial::Port& port, Emitter<std::string>& out) {
    port.write("dump\n");
    for (auto line = port.read_line(); line != "end"; line = port.read_line()) out.emit(line);
  };

  // Priorities are ints; lowest, low, normal (the default), high and highest have names.
  auto watch = (repeat(arduino.task(button, {.priority = priority::lowest})) |
                flow::distinct_until_changed() |
                sink::for_each([](bool down) { std::cout << "button2=" << down << '\n'; }))
                   .run(rt);
  (repeat(arduino.task(led_on, {.priority = priority::highest}), 3) | sink::ignore()).run(rt).get();
  auto report = flow::do_on_error([](const std::exception& e) { std::cerr << e.what() << '\n'; });
  (retry(arduino.task(led_on) | report, {.attempts = 5, .backoff = 10ms}) | sink::ignore()).run(rt).get();
  (arduino.task(samples) | sink::to_vector()).run(rt).get();
  watch.cancel();

  // One task, queued before the call returns.
  Future<bool> down = arduino.submit(button, {.priority = priority::high});

  // The guard as an async boundary in the middle of a stream.
  auto ask = arduino.flow([](serial::Port& port, std::string line) { port.write(line); return port.read_line(); });
  (source::from(std::vector<std::string>{"button1?\n"}) | ask | sink::first()).run(rt).get();

  Guard<std::vector<int>> any_resource{rt, std::vector<int>{}};
}
// clang-format on

TEST(Tour, Guarded) {
  std::map<std::string, int> requests;
  testing::internal::CaptureStdout();
  {
    const auto firmware = [&](const std::string& line) {
      ++requests[line];
      return line == "dump" ? "1\r\n2\r\nend\r\n" : "true\r\n";
    };
    testkit::SimulatedDevice device{firmware, {.boot = std::chrono::milliseconds{50}, .banner = "READY\r\n"}};
    Runtime rt;
    guarded(rt, device.path());
    rt.wait();
  }
  // The watch has the lowest priority, so it may be cancelled before its first turn.
  EXPECT_THAT(testing::internal::GetCapturedStdout(), testing::AnyOf("", "button2=1\n"));
  using testing::Pair;
  EXPECT_THAT(requests, testing::ElementsAre(Pair("LED1=true", 4), Pair("button1?", 1),
                                             Pair("button2?", testing::Ge(1)), Pair("dump", 1)));
}

}  // namespace
}  // namespace penstock::tour_test
