// Polls the registers of a Modbus RTU server as fast as the bus allows, and has a write overtake the polls.
#include <penstock/io/serial.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/latest.hpp>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "rtu.hpp"
#include "simulated_server.hpp"

using namespace penstock;
using namespace std::chrono_literals;

namespace {

using Bus = Guard<serial::Port>;
using Setting = std::pair<std::uint16_t, std::uint16_t>;

struct Reading {
  long poll;  // counted over all registers
  std::uint16_t value;
};

class Dashboard {
 public:
  Dashboard(Runtime& rt, Bus bus, int unit, std::uint16_t count) : bus_{std::move(bus)}, unit_{unit} {
    const auto give_up = [](const PollMiss& miss) {
      if (miss.failures == 3) std::rethrow_exception(miss.failure);
    };
    for (std::uint16_t address = 0; address < count; ++address) {
      const auto read = [unit, address, polls = polls_](serial::Port& port) {
        return Reading{++*polls, rtu::read_register(port, unit, address)};
      };
      registers_.push_back(
          (bus_.poll(read, {.every = 1ms, .backoff = 50ms, .on_miss = give_up}) | sink::latest()).run(rt));
    }
  }

  /// Looks, as a display would, until every register has been read since this call, and prints them.
  void show() const {
    const auto stale = [begun = polls_->load()](const Latest<Reading>& newest) {
      return newest.get().value_or(Reading{}).poll <= begun;
    };
    while (std::ranges::count_if(registers_, stale) > 0) std::this_thread::sleep_for(20ms);
    std::cout << "registers:";
    for (const auto& newest : registers_) std::cout << ' ' << newest.get()->value;
    std::cout << '\n';
  }

  void write_urgently(Setting setting) const {
    const auto write = [&](serial::Port& port) {
      rtu::write_register(port, unit_, setting.first, setting.second);
      return polls_->load();
    };
    const auto written = bus_.submit(write, {.priority = priority::highest});
    const long begun = *polls_;
    const long ahead = std::max(0L, written.get() - begun);
    std::cout << "wrote " << setting.second << " to register " << setting.first
              << "; polls that went first: " << ahead << '\n';
  }

 private:
  Bus bus_;
  int unit_;
  std::shared_ptr<std::atomic<long>> polls_ = std::make_shared<std::atomic<long>>(0);  // that have begun
  std::vector<Latest<Reading>> registers_;
};

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Polls the holding registers of a Modbus RTU server, or of a simulated one."};
  std::optional<std::string> port;
  serial::Options options{.baud = 19200, .timeout = 500ms, .settle = 0s};
  int unit = 1;
  std::uint16_t count = 8;
  std::vector<std::uint16_t> write;
  std::string parity = "none";
  const std::map<std::string, serial::Parity> parities{
      {"none", serial::Parity::none}, {"even", serial::Parity::even}, {"odd", serial::Parity::odd}};
  app.add_option("--port", port, "The bus's serial port, such as /dev/ttyUSB0");
  app.add_option("--baud", options.baud, "Its speed")
      ->check(CLI::Range(300, 4'000'000))
      ->capture_default_str();
  app.add_option("--parity", parity, "Its parity")->check(CLI::IsMember(parities))->capture_default_str();
  app.add_option("--stop-bits", options.stop_bits, "Its stop bits")->capture_default_str();
  app.add_option("--unit", unit, "The server's address")->check(CLI::Range(1, 247))->capture_default_str();
  app.add_option("--registers", count, "How many to poll, from 0 up")
      ->check(CLI::Range(1, 125))
      ->capture_default_str();
  app.add_option("--write", write, "A register and its new value; without this a real server is only read")
      ->expected(2);
  CLI11_PARSE(app, argc, argv);
  options.parity = parities.at(parity);
  options.gap = rtu::gap_at(options.baud);

  std::optional<SimulatedServer> server;
  Runtime rt;
  int status = 0;
  try {
    if (!port && write.empty()) write = {3, 1500};
    if (!port) port = server.emplace().path();
    const Dashboard dashboard{rt, serial::open(rt, *port, options), unit, count};
    dashboard.show();
    if (!write.empty()) {
      dashboard.write_urgently({write[0], write[1]});
      dashboard.show();
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    status = 1;
  }
  rt.shutdown(1s);
  return status;
}
