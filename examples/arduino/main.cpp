// Streams that share an Arduino's serial port through a guard.
#include <penstock/io/serial.hpp>
#include <penstock/penstock.hpp>

#include <CLI/CLI.hpp>
#include <iostream>
#include <optional>
#include <string>
#include <utility>

#include "commands.hpp"
#include "simulated_board.hpp"

using namespace penstock;
using namespace std::chrono_literals;

namespace {

using Arduino = Guard<serial::Port>;

void print(const std::string& line) { std::cout << line + '\n' << std::flush; }

void print_button(int number, bool down) {
  print("button" + std::to_string(number) + (down ? "=true" : "=false"));
}

void repeat_a_task(Runtime& rt, const Arduino& arduino) {
  print("# A task, repeated three times");
  (repeat(arduino.task(commands::set_led(true)), 3) | sink::for_each(print)).run(rt).get();
}

void retry_a_task(Runtime& rt, const Arduino& arduino) {
  print("# A task that fails once, and is retried");
  arduino.submit(commands::make_noise).get();
  auto reported = arduino.task(commands::set_led(true)) |
                  flow::do_on_error([](const std::exception& error) { print(error.what()); });
  (retry(reported, {.attempts = 3, .backoff = 10ms}) | sink::for_each(print)).run(rt).get();
  print("Completed");
}

void query_buttons(const Arduino& arduino) {
  print("# A query");
  print_button(1, arduino.submit(commands::read_button(1)).get());

  print("# A query for a button that does not exist");
  try {
    print_button(3, arduino.submit(commands::read_button(3)).get());
  } catch (const std::exception& error) {
    print(error.what());
  }
}

// The watch keeps the port busy, yet the LED's command waits for no more than the poll in progress.
void watch_a_button(Runtime& rt, const Arduino& arduino, std::optional<SimulatedBoard>& board) {
  print("# A watch on button 2, overtaken by an urgent command");
  auto polls = repeat(arduino.task(commands::read_button(2), {.priority = priority::lowest}));
  auto changes = polls | flow::distinct_until_changed() | flow::take(3) | flow::take_within(10s);

  for (bool first = true; const bool down : as_range(rt, changes)) {
    print_button(2, down);
    if (!std::exchange(first, false)) continue;
    print(arduino.submit(commands::set_led(false), {.priority = priority::highest}).get());
    if (board) {
      board->click_button2();
    } else {
      print("Press and release button 2 within 10 seconds");
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app{"Drives an Arduino that runs sketch/sketch.ino, or a simulated one."};
  std::optional<std::string> port;
  int baud = 115200;
  app.add_option("--port", port, "The board's serial port, such as /dev/ttyACM0");
  app.add_option("--baud", baud, "Its speed")->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  std::optional<SimulatedBoard> board;
  if (!port) port = board.emplace().path();

  Runtime rt;
  const Arduino arduino = serial::open(rt, *port, {.baud = baud, .timeout = 500ms});
  repeat_a_task(rt, arduino);
  retry_a_task(rt, arduino);
  query_buttons(arduino);
  watch_a_button(rt, arduino, board);
  rt.shutdown(1s);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
